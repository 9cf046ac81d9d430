// Reading and writing whole files, with errors that name the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/integers.h"

namespace redtune {

/// The file's bytes. Throws InputError if it cannot be read or is longer than `limit`.
std::string read_file(const std::filesystem::path& path, i64 limit = kMaxI64);

/// Replaces the file in one step where it can, so that a failure leaves the old one. It keeps the
/// file's mode and owner, follows symbolic links, and writes straight to pipes, devices and open
/// descriptors such as /dev/stdout. Throws WorkError.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Creates the folder and its parents, unless they are there. Throws WorkError.
void make_folder(const std::filesystem::path& path);

/// A fresh folder that is removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace redtune
