#include "host/support/text_file.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "host/support/require.hpp"

namespace sparsedoa {

std::string read_text_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (file.read(buffer.data(), buffer.size()).gcount() > 0) {
    text.append(buffer.data(), file.gcount());
    require(text.size() <= kMaxTextBytes, "{} is longer than the limit of {} MiB", path.string(),
            kMaxTextBytes >> 20);
  }
  const int error = errno;
  require(file.eof(), "cannot read {}: {}", path.string(), std::strerror(error));
  require(text.find('\0') == std::string::npos, "{} is not UTF-8 text: save it as that",
          path.string());
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

}  // namespace sparsedoa
