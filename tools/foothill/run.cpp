#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "commands.h"

namespace foothill::cli {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

/// The pointers that exec and spawn take. No shell ever sees a command.
std::vector<char*> argument_vector(Command& command) {
  std::vector<char*> pointers;
  for (std::string& word : command) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::string variable(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

void prepend(const char* name, const fs::path& folder) {
  const std::string rest = variable(name);
  setenv(name, (folder.string() + (rest.empty() ? "" : ":") + rest).c_str(), 1);
}

/// What set_env.sh does. Failed calls also explain themselves, unless the user chose a log level.
void enter_installation(const fs::path& home) {
  setenv("ASCEND_HOME_PATH", home.c_str(), 1);
  setenv("ASCEND_TOOLKIT_HOME", home.c_str(), 1);
  setenv("ASCEND_OPP_PATH", (home / "opp").c_str(), 1);
  prepend("PATH", home / "bin");
  prepend("LD_LIBRARY_PATH", home / "lib64");
  prepend("PKG_CONFIG_PATH", home / "share" / "pkgconfig");
  setenv("ASCEND_GLOBAL_LOG_LEVEL", "3", /*replace=*/0);
  setenv("TASK_QUEUE_ENABLE", "0", /*replace=*/0);
}

/// Explains why a program did not start, and returns the status that a shell would.
int refuse(std::string_view program, int error) {
  fmt::print(stderr, "foothill: cannot run {}: {}\n", program, std::strerror(error));
  return error == ENOENT ? 127 : 126;
}

int compile(const fs::path& home, const fs::path& source, const fs::path& program) {
  const std::string compiler =
      source.extension() == ".c" ? variable("CC", "cc") : variable("CXX", "c++");
  // Through "./", a name that starts with a dash is still a file.
  Command command{compiler, "-O2", "-g",
                  // The checker blames a call by where it returns to.
                  "-fno-optimize-sibling-calls", "-pthread",
                  source.string().starts_with('-') ? "." / source : source, "-o", program, "-I",
                  home / "include", "-I", home / "include" / "aclnn", "-L", home / "lib64",
                  "-lascendcl", "-lnnopbase", "-lopapi", "-lm"};
  pid_t child = 0;
  const int error = posix_spawnp(&child, compiler.c_str(), nullptr, nullptr,
                                 argument_vector(command).data(), environ);
  if (error != 0) return refuse(compiler, error);
  int status = 0;
  if (waitpid(child, &status, 0) != child || !WIFEXITED(status)) return EXIT_FAILURE;
  return WEXITSTATUS(status);
}

int compile_and_run(const fs::path& home, Command command) {
  const fs::path source = command[0];
  if (access(source.c_str(), R_OK) != 0) return refuse(source.string(), errno);
  std::string folder = fs::temp_directory_path() / "foothill-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + folder);
  }

  const fs::path program = folder / source.stem();
  const int status = compile(home, source, program);
  // The program is run from an open descriptor, so that nothing is left behind however it ends.
  const int descriptor = open(program.c_str(), O_RDONLY | O_CLOEXEC);
  fs::remove_all(folder);
  if (status != 0) return status;
  command[0] = source.stem();
  fexecve(descriptor, argument_vector(command).data(), environ);
  return refuse(program.string(), errno);
}

}  // namespace

int run(Command command) {
  const fs::path home = installation();
  enter_installation(home);
  const fs::path extension = fs::path(command[0]).extension();
  if (extension == ".cpp" || extension == ".cc" || extension == ".cxx" || extension == ".c") {
    return compile_and_run(home, std::move(command));
  }
  execvp(command[0].c_str(), argument_vector(command).data());
  return refuse(command[0], errno);
}

}  // namespace foothill::cli
