#include "host/blocks/convert.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace sparsedoa::io {
namespace {

template <class Stored>
using ConvertedReal = std::conditional_t<std::is_same_v<Stored, double>, double, float>;

template <class Stored, bool kIsBigEndian>
ConvertedReal<Stored> load_scalar(const std::byte* source) {
  Stored value;
  if constexpr (kIsBigEndian) {
    std::reverse_copy(source, source + sizeof value, reinterpret_cast<std::byte*>(&value));
  } else {
    std::memcpy(&value, source, sizeof value);
  }
  if constexpr (std::is_unsigned_v<Stored>) {
    using Signed = std::make_signed_t<Stored>;
    return static_cast<Signed>(value ^ static_cast<Stored>(std::numeric_limits<Signed>::min()));
  } else {
    return value;
  }
}

template <class Stored, bool kIsBigEndian>
void convert_row(const std::byte* source, const SampleLayout& layout, std::int64_t column_count,
                 void* destination) {
  auto* row = static_cast<ConvertedReal<Stored>*>(destination);
  const std::int64_t stride = layout.strides[kColumns];
  const std::int64_t imaginary_offset = layout.strides[kParts];
  if (!kIsBigEndian && stride == 2 * sizeof(Stored) && imaginary_offset == sizeof(Stored)) {
    // The same copy, in a form that vectorizes.
    for (std::int64_t i = 0; i < 2 * column_count; ++i) {
      row[i] = load_scalar<Stored, false>(source + i * sizeof(Stored));
    }
    return;
  }
  for (std::int64_t i = 0; i < column_count; ++i, source += stride) {
    row[2 * i] = load_scalar<Stored, kIsBigEndian>(source);
    row[2 * i + 1] = load_scalar<Stored, kIsBigEndian>(source + imaginary_offset);
  }
}

using RowConverter = decltype(&convert_row<float, false>);

/// The converter for the type among `Stored` that has the size of `scalar`.
template <class... Stored>
RowConverter select_by_size(const ScalarType& scalar) {
  RowConverter converter = nullptr;
  const auto try_size = [&](int byte_count, RowConverter little_endian, RowConverter big_endian) {
    if (byte_count != scalar.byte_count) return;
    converter = scalar.is_big_endian ? big_endian : little_endian;
  };
  (try_size(sizeof(Stored), convert_row<Stored, false>, convert_row<Stored, true>), ...);
  return converter;
}

RowConverter select_converter(const ScalarType& scalar) {
  if (scalar.kind == ScalarType::Kind::floating) return select_by_size<float, double>(scalar);
  return scalar.kind == ScalarType::Kind::signed_integer
             ? select_by_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(scalar)
             : select_by_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(scalar);
}

/// Calls `visit(span of complex<Real>, sensor)` for each row of a converted batch.
void for_each_row(const Snapshots& batch, SampleBuffer& buffer, const auto& visit) {
  const auto visit_rows = [&](auto* samples) {
    for (std::int64_t row = 0; row < batch.blocks * batch.sensors; ++row) {
      visit(std::span(samples + row * batch.sensor_stride, batch.sensor_stride),
            row % batch.sensors);
    }
  };
  if (batch.precision == Precision::complex128) return visit_rows(buffer.data());
  visit_rows(reinterpret_cast<std::complex<float>*>(buffer.data()));
}

}  // namespace

std::optional<Snapshots> view_in_place(const SampleView& view) {
  const SampleLayout& layout = view.layout;
  const int scalar_bytes = layout.scalar.byte_count;
  const int sample_bytes = 2 * scalar_bytes;
  const auto is_sample_multiple = [&](Axis axis) {
    return layout.strides[axis] % sample_bytes == 0;
  };
  if (layout.scalar.kind != ScalarType::Kind::floating || layout.scalar.is_big_endian ||
      layout.strides[kParts] != scalar_bytes ||
      (std::bit_cast<std::intptr_t>(view.data) + layout.offset) % scalar_bytes != 0 ||
      !std::ranges::all_of(std::array{kBlocks, kSensors, kColumns}, is_sample_multiple)) {
    return std::nullopt;
  }
  return Snapshots{.data = view.data + layout.offset,
                   .precision = select_precision(layout.scalar),
                   .blocks = layout.shape[kBlocks],
                   .sensors = layout.shape[kSensors],
                   .snapshots = layout.shape[kColumns],
                   .block_stride = layout.strides[kBlocks] / sample_bytes,
                   .sensor_stride = layout.strides[kSensors] / sample_bytes,
                   .snapshot_stride = layout.strides[kColumns] / sample_bytes};
}

Precision select_precision(const ScalarType& scalar) {
  const bool is_double = scalar.kind == ScalarType::Kind::floating && scalar.byte_count == 8;
  return is_double ? Precision::complex128 : Precision::complex64;
}

Snapshots convert_samples(std::span<const SampleView> views, SampleBuffer& buffer) {
  const SampleLayout& first = views.front().layout;
  const std::int64_t column_count = first.shape[kColumns];
  std::int64_t sensor_count = 0;
  for (const SampleView& view : views) sensor_count += view.layout.shape[kSensors];
  Snapshots batch =
      Snapshots::samples(buffer.data(), first.shape[kBlocks], sensor_count, column_count);
  batch.precision = select_precision(first.scalar);
  const std::int64_t sample_bytes = batch.element_bytes();
  const std::size_t capacity = batch.blocks * batch.block_stride * sample_bytes / sizeof(buffer[0]);
  if (buffer.size() <= capacity) buffer.resize(capacity + 1);
  batch.data = buffer.data();

  // Rows are copied in chunks, so that interleaved channels are read while they are in cache.
  constexpr std::int64_t kChunkSize = 256;
  const RowConverter convert = select_converter(first.scalar);
  for (std::int64_t block = 0; block < batch.blocks; ++block) {
    for (std::int64_t column = 0; column < column_count; column += kChunkSize) {
      auto* destination = reinterpret_cast<std::byte*>(buffer.data()) +
                          (block * batch.block_stride + column) * sample_bytes;
      for (const auto& [data, layout] : views) {
        const std::byte* source = data + (layout.offset + block * layout.strides[kBlocks] +
                                          column * layout.strides[kColumns]);
        for (std::int64_t row = 0; row < layout.shape[kSensors]; ++row) {
          convert(source + row * layout.strides[kSensors], layout,
                  std::min(kChunkSize, column_count - column), destination);
          destination += column_count * sample_bytes;
        }
      }
    }
  }
  return batch;
}

void subtract_offset(const Snapshots& batch, SampleBuffer& buffer, float offset) {
  for_each_row(batch, buffer, [offset]<class Real>(std::span<std::complex<Real>> row, auto) {
    for (std::complex<Real>& sample : row) sample -= std::complex<Real>(offset, offset);
  });
}

void scale_sensors(const Snapshots& batch, SampleBuffer& buffer,
                   std::span<const std::complex<double>> factors) {
  for_each_row(batch, buffer, [&]<class Real>(std::span<std::complex<Real>> row, auto sensor) {
    const std::complex<Real> factor(factors[sensor]);
    // Expanded, since the library's product checks for NaN and does not vectorize.
    for (std::complex<Real>& y : row) {
      y = {y.real() * factor.real() - y.imag() * factor.imag(),
           y.real() * factor.imag() + y.imag() * factor.real()};
    }
  });
}

void select_columns(const Snapshots& batch, SampleBuffer& buffer, std::span<const int> columns) {
  std::vector<std::complex<double>> original;
  for_each_row(batch, buffer, [&](auto row, auto) {
    original.assign(row.begin(), row.end());
    for (std::size_t i = 0; i < columns.size(); ++i) row[i] = original[columns[i]];
  });
}

}  // namespace sparsedoa::io
