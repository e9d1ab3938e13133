#pragma once

namespace foothill::api {

/// Starts the checker and the profiler, if the environment asks for them. The first call of the API
/// decides, as they must see everything. A bad setting fails each call.
void start_tools();

}  // namespace foothill::api
