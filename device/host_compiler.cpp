#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iterator>
#include <sstream>
#include <vector>

#include "device/compilers.h"
#include "support/file.h"

namespace redtune {
namespace {

/// `$CXX` may hold several words, such as `ccache g++`, or be one path with spaces in it.
std::vector<std::string> compiler_words() {
  const char* chosen = std::getenv("CXX");  // NOLINT(concurrency-mt-unsafe)
  if (chosen != nullptr && access(chosen, X_OK) == 0) return {chosen};
  std::istringstream text(chosen != nullptr ? chosen : "");
  std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
  if (words.empty()) words.emplace_back("c++");
  return words;
}

}  // namespace

std::string compile_for_host(const std::string& source) {
  const TemporaryFolder folder;
  write_file(folder / "kernels.cpp", source);
  std::vector<std::string> words = compiler_words();
  words.insert(words.end(),
               {"-std=c++17", "-Og", "-w", "-shared", "-fPIC", "-fno-strict-aliasing",
                "-fvisibility-inlines-hidden", "-ffp-contract=off", "-fno-exceptions", "-fno-rtti",
                "-nodefaultlibs", folder / "kernels.cpp", "-o", folder / "kernels.so"});
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (folder / "log").c_str(),
                                   O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0)
    throw WorkError("the CPU back end needs a C++ compiler, and cannot run \"{}\"; set CXX",
                    words[0]);

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) throw CompileError("{}: {}", words[0], read_file(folder / "log"));
  return read_file(folder / "kernels.so");
}

}  // namespace redtune
