#pragma once

#include <filesystem>

#include "backend/backend.h"

namespace foothill {

/// Beside the library that this code is in. It exists only if nvcc was found.
std::filesystem::path cuda_plug_in_path();

/// Loads it on first use. Refuses, with the reason, if that fails or there is no usable GPU.
Backend& cuda_plug_in();

}  // namespace foothill

/// What the plug-in exports. It throws an Error if there is no usable GPU.
extern "C" foothill::Backend* foothill_open_cuda();
