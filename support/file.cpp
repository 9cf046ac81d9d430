#include "support/file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "support/error.h"

namespace redtune {
namespace {

namespace fs = std::filesystem;

constexpr int kWriteAnew = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
constexpr mode_t kUsualMode = 0666;  // Less the umask.

struct Closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::string reason() { return std::generic_category().message(errno); }

void check_errno(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

/// Takes over what `open` or `fcntl` returned.
File stream_of(int descriptor) {
  if (descriptor < 0) throw std::system_error(errno, std::generic_category());
  File file(fdopen(descriptor, "w"));
  if (file) return file;
  close(descriptor);
  throw std::system_error(std::make_error_code(std::errc::bad_file_descriptor));
}

void write_all(const File& file, std::string_view bytes) {
  check_errno(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
              std::fflush(file.get()) == 0);
}

/// Whether `path` is an entry of /proc/self/fd, where /dev/stdout and /dev/fd/3 lead.
bool is_own_descriptor(const fs::path& path) {
  std::error_code unknown;
  return fs::is_symlink(path, unknown) &&
         fs::equivalent(path.parent_path(), "/proc/self/fd", unknown);
}

/// Where a chain of symbolic links ends, even if no file is there yet.
fs::path end_of_links(fs::path path) {
  constexpr int kMostLinks = 40;  // As in Linux.
  std::error_code unknown;
  for (int links = 0; fs::is_symlink(path, unknown) && !is_own_descriptor(path); ++links) {
    if (links == kMostLinks) throw std::system_error(ELOOP, std::generic_category());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

/// Gives a new file the owner, group, mode and ACL of the file at `path`, if there is one. Only
/// root may give files away, and not every file system has modes, so each step may be refused.
void copy_access(const fs::path& path, int descriptor) {
  constexpr const char* kAcl = "system.posix_acl_access";
  struct stat old{};
  if (stat(path.c_str(), &old) != 0) return;
  [[maybe_unused]] const bool owned = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                                      fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  fchmod(descriptor, old.st_mode & ACCESSPERMS);
  std::string acl(XATTR_SIZE_MAX, '\0');
  if (const ssize_t size = getxattr(path.c_str(), kAcl, acl.data(), acl.size()); size > 0)
    fsetxattr(descriptor, kAcl, acl.data(), size, 0);
}

/// Writes a draft beside `path`, and renames it. False if the folder forbids that, or if `path` is
/// a mount point: the file itself may still be writable.
bool replace_file(const fs::path& path, std::string_view bytes) {
  const std::string draft = fmt::format("{}.{}.partial", path.string(), getpid());
  try {
    // The draft of a private file must never be open to others.
    const mode_t mode = fs::exists(path) ? S_IRUSR | S_IWUSR : kUsualMode;
    const File file = stream_of(open(draft.c_str(), kWriteAnew | O_NOFOLLOW, mode));
    copy_access(path, fileno(file.get()));
    write_all(file, bytes);
    check_errno(fsync(fileno(file.get())) == 0 && std::rename(draft.c_str(), path.c_str()) == 0);
    return true;
  } catch (const std::system_error& error) {
    unlink(draft.c_str());
    const int code = error.code().value();
    if (code == EACCES || code == EPERM || code == EROFS || code == EBUSY) return false;
    throw;
  }
}

}  // namespace

std::string read_file(const fs::path& path, i64 limit) try {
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

void write_file(const fs::path& path, std::string_view bytes) try {
  const fs::path destination = end_of_links(path);
  std::error_code unknown;
  if (is_own_descriptor(destination)) {
    // Opening it by name would start at the beginning, and lose what `>>` meant to keep.
    const int descriptor = std::stoi(destination.filename());
    std::fflush(stdout);
    write_all(stream_of(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)), bytes);
  } else if (fs::is_other(path, unknown) || !replace_file(destination, bytes)) {
    write_all(stream_of(open(path.c_str(), kWriteAnew, kUsualMode)), bytes);
  }
} catch (const std::system_error& error) {
  throw WorkError("cannot write {}: {}", path.string(), error.code().message());
}

void make_folder(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path, error); error)
    throw WorkError("cannot create the folder {}: {}", path.string(), error.message());
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "redtune-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw WorkError("cannot create {}: {}", name, reason());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace redtune
