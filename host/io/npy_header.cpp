#include "host/io/npy_header.hpp"

#include <algorithm>
#include <charconv>

#include "host/io/file_storage.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::io {
namespace {

constexpr std::size_t kMaxHeaderBytes = 1 << 16;

std::string read_text(ByteStream& stream, std::size_t length) {
  std::string text(length, '\0');
  text.resize(stream.read_all(std::as_writable_bytes(std::span(text))));
  return text;
}

/// Parses the header's text: a Python dictionary literal.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : text_(text) {}

  bool accept_token(std::string_view token) {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n"), text_.size()));
    if (!text_.starts_with(token)) return false;
    text_.remove_prefix(token.size());
    return true;
  }

  void expect_token(std::string_view token) {
    require(accept_token(token), "the .npy header is corrupt: expected {}", token);
  }

  std::string_view parse_string() {
    const std::string_view quote = accept_token("\"") ? "\"" : "'";
    if (quote == "'") expect_token(quote);
    const std::string_view value = text_.substr(0, text_.find(quote));
    text_.remove_prefix(value.size());
    expect_token(quote);
    return value;
  }

  bool parse_boolean() {
    if (accept_token("True")) return true;
    expect_token("False");
    return false;
  }

  std::vector<std::int64_t> parse_tuple() {
    std::vector<std::int64_t> values;
    expect_token("(");
    while (!accept_token(")")) {
      const auto [end, error] =
          std::from_chars(text_.data(), text_.data() + text_.size(), values.emplace_back());
      require(error == std::errc{} && values.back() >= 0 && values.size() <= 64,
              "the .npy header is corrupt: its shape is not a tuple of at most 64 lengths");
      text_.remove_prefix(end - text_.data());
      accept_token("L");  // Python 2 marked long integers with this suffix.
      accept_token(",");
    }
    return values;
  }

 private:
  std::string_view text_;
};

/// The scalar type, and whether it is complex, for a type such as "<c8".
std::pair<ScalarType, bool> parse_type(std::string_view type) {
  constexpr std::array kTypes = {"c8", "c16", "f4", "f8", "i1", "i2",
                                 "i4", "i8",  "u1", "u2", "u4", "u8"};
  const bool is_big_endian = type.starts_with('>');
  if (type.find_first_of("<>|=") == 0) type.remove_prefix(1);
  if (type.starts_with('O')) throw PickledObjectsError();
  require(std::ranges::contains(kTypes, type),
          "its type is not complex64, complex128, float32, float64 or an integer: convert it with "
          "astype(numpy.complex64)");
  const bool is_complex = type[0] == 'c';
  const ScalarType::Kind kind = type[0] == 'i'   ? ScalarType::Kind::signed_integer
                                : type[0] == 'u' ? ScalarType::Kind::unsigned_integer
                                                 : ScalarType::Kind::floating;
  const int byte_count = std::stoi(std::string(type.substr(1))) / (is_complex ? 2 : 1);
  return {{kind, byte_count, is_big_endian}, is_complex};
}

Tensor parse_header(std::string_view text) {
  std::optional<std::pair<ScalarType, bool>> type;
  std::optional<bool> fortran_order;
  std::optional<std::vector<std::int64_t>> shape;
  HeaderParser parser(text);
  parser.expect_token("{");
  while (!parser.accept_token("}")) {
    const std::string_view key = parser.parse_string();
    parser.expect_token(":");
    if (key == "descr") {
      require(!parser.accept_token("["),
              "it holds records with named fields: save a complex array, or I/Q pairs on a last "
              "axis of two");
      type = parse_type(parser.parse_string());
    } else if (key == "fortran_order") {
      fortran_order = parser.parse_boolean();
    } else {
      require(key == "shape", "the .npy header is corrupt: it has an unknown key");
      shape = parser.parse_tuple();
    }
    parser.accept_token(",");
  }
  require(type && fortran_order && shape, "the .npy header is corrupt: it lacks a key");
  return Tensor::make_packed(
      type->first, type->second, *shape,
      *fortran_order ? Tensor::Order::column_major : Tensor::Order::row_major);
}

}  // namespace

Tensor read_npy_header(ByteStream& stream) {
  const std::string start = read_text(stream, 8);
  require(!start.empty(), "it is empty");
  require(start.size() == 8 && start.starts_with("\x93NUMPY"),
          "unknown format. Supported are NumPy (.npy, .npz), MATLAB (.mat), SigMF (.sigmf, "
          ".sigmf-meta, "
          ".sigmf-collection), and raw samples with --format cf32, ci16 and so on");
  const int version = static_cast<unsigned char>(start[6]);
  require(version >= 1 && version <= 3, "version {} of the .npy format is unknown", version);

  std::uint32_t length = 0;
  const auto length_bytes = std::as_writable_bytes(std::span(&length, 1));
  stream.read_all(length_bytes.first(version == 1 ? 2 : 4));
  require(length <= kMaxHeaderBytes, "the .npy header declares {} bytes, over the limit of {}",
          length, kMaxHeaderBytes);
  const std::string header = read_text(stream, length);
  require(length > 0 && header.size() == length, "the file is truncated inside its header");

  Tensor tensor = parse_header(header);
  if (const auto available_bytes = stream.get_remaining_bytes())
    require_expected_size(tensor.get_byte_count(), *available_bytes);
  return tensor;
}

}  // namespace sparsedoa::io
