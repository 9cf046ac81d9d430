// Runs the redtune executable as a user would.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "support/file.h"

namespace redtune::test {

/// The redtune executable, which is built beside the tests.
std::string redtune_program();

/// A number from the environment, by which a seeded test is made longer or another one.
u64 setting(const char* name, u64 usual);

struct Result {
  int status = 0;  ///< Negative for a signal.
  std::string out;
  std::string err;
};

/// A folder that commands run in.
class TestDirectory {
 public:
  std::filesystem::path operator/(std::string_view name) const { return folder_ / name; }
  void write(std::string_view name, std::string_view bytes) const {
    write_file(folder_ / name, bytes);
  }
  std::string read(std::string_view name) const { return read_file(folder_ / name); }

  /// `arguments` are read by a shell, and `before` runs in it first.
  pid_t start(const std::string& arguments, const std::string& before = ":") const;
  Result finish(pid_t process) const;
  Result run(const std::string& arguments, const std::string& before = ":") const {
    return finish(start(arguments, before));
  }
  /// The standard output of a command that must succeed.
  std::string output(const std::string& arguments) const;

  /// The first column of the first row, through SQLite itself.
  std::string sql(std::string_view database, const std::string& statement) const;

 private:
  TemporaryFolder folder_;
};

}  // namespace redtune::test
