#pragma once

#include <filesystem>
#include <map>

#include "host/io/file.hpp"

namespace sparsedoa::io {

/// The regular files of an archive, by normalized path.
using ArchiveMembers = std::map<std::filesystem::path, FileRange>;

/// A plain tar archive is read in place; any other is unpacked to one unnamed scratch file.
ArchiveMembers open_archive(const std::filesystem::path& path);

}  // namespace sparsedoa::io
