#include "support/file.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "support/error.h"

namespace redtune {
namespace {

struct Closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::string reason() { return std::generic_category().message(errno); }

}  // namespace

std::string read_file(const std::filesystem::path& path, i64 limit) try {
  const File file(std::fopen(path.c_str(), "rbe"));
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    bytes.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
    if (std::ssize(bytes) > limit)
      throw InputError("{} is longer than the limit of {} bytes", path.string(), limit);
  }
  if (!file || std::ferror(file.get()) != 0)
    throw InputError("cannot read {}: {}", path.string(), reason());
  return bytes;
} catch (const std::bad_alloc&) {
  throw InputError("{} is too large to read into memory", path.string());
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  std::error_code ignored;
  // Devices and pipes, such as /dev/stdout, cannot be replaced.
  const bool direct = std::filesystem::is_other(path, ignored);
  const std::filesystem::path destination = direct ? path : std::filesystem::weakly_canonical(path);
  const std::string draft =
      direct ? path.string() : fmt::format("{}.{}.partial", destination.string(), getpid());
  const File file(std::fopen(draft.c_str(), "wbe"));
  const bool written = file &&
                       std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                       std::fflush(file.get()) == 0;
  if (written && (direct || (fsync(fileno(file.get())) == 0 &&
                             std::rename(draft.c_str(), destination.c_str()) == 0)))
    return;
  const std::string why = reason();
  if (!direct) std::filesystem::remove(draft, ignored);
  throw WorkError("cannot write {}: {}", path.string(), why);
}

void make_folder(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error); error)
    throw WorkError("cannot create the folder {}: {}", path.string(), error.message());
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "redtune-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw WorkError("cannot create {}: {}", name, reason());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace redtune
