#include "host/blocks/sample_validation.hpp"

#include <algorithm>
#include <cmath>

#include "host/blocks/channel_moments.hpp"
#include "host/support/require.hpp"

namespace sparsedoa::io {
namespace {

constexpr int kMaxBlockCount = 64;
constexpr std::int64_t kMaxColumnCount = 4096;
/// Relative squared errors: of single precision, with a margin; and of covariance matrices that
/// were stored as integers or with few digits.
constexpr double kRoundingTolerance = 1e-11;
constexpr double kStoredCovarianceTolerance = 1e-4;

constexpr std::string_view kHermitianBlocksMessage =
    "the blocks are Hermitian, so they are covariance matrices and not snapshots: declare that, "
    "with the snapshot count of each (--covariance --snapshots T, or covariance=True, snapshots=T)";

/// Sums of squares over one block A.
struct BlockMoments {
  double energy = 0;
  std::complex<double>
      pseudo_energy;             ///< Σ a², whose magnitude is `energy` if all a are collinear.
  double sensor_difference = 0;  ///< Of each row minus the first.
  // For a square block:
  double skew = 0;                     ///< Of A − Aᴴ.
  double off_diagonal_difference = 0;  ///< Of the off-diagonal entries minus A[1, 0].

  bool is_negligible(double sum) const { return sum <= kRoundingTolerance * energy; }
  bool is_real_valued() const { return is_negligible(energy - std::abs(pseudo_energy)); }
};

BlockMoments compute_moments(const Snapshots& block) {
  BlockMoments moments;
  for (std::int64_t row = 0; row < block.sensors; ++row) {
    for (std::int64_t column = 0; column < std::min(block.columns(), kMaxColumnCount); ++column) {
      const std::complex<double> value = get_sample(block, row, column);
      moments.energy += std::norm(value);
      moments.pseudo_energy += value * value;
      moments.sensor_difference += std::norm(value - get_sample(block, 0, column));
      if (block.columns() != block.sensors) continue;
      moments.skew += std::norm(value - std::conj(get_sample(block, column, row)));
      if (row == column) continue;
      moments.off_diagonal_difference += std::norm(value - get_sample(block, 1, 0));
    }
  }
  return moments;
}

/// Empty if the block is valid. A real block is valid if it is that of a source at broadside.
std::string diagnose_block(const Snapshots& input, const BlockMoments& moments) {
  if (input.is_covariance) {
    if (moments.skew > kStoredCovarianceTolerance * moments.energy) {
      return "the matrices are not Hermitian, so they are not covariances: pass them as snapshots, "
             "or form them as Y Y^H / T, with the conjugate";
    }
    if (!moments.is_real_valued() || moments.is_negligible(moments.off_diagonal_difference)) {
      return {};
    }
    return "the imaginary parts of the covariance matrices are zero, and a real-valued covariance "
           "cannot distinguish an angle from its mirror image: form Y Y^H / T from complex "
           "samples, and keep its imaginary part";
  }
  if (moments.sensor_difference == 0) return {};
  if (input.snapshots == input.sensors && moments.is_negligible(moments.skew)) {
    return std::string(kHermitianBlocksMessage);
  }
  if (!moments.is_real_valued()) return {};
  return std::format("I or Q is all zero, or one is a copy of the other: {}", kRealSamplesMessage);
}

/// MATLAB's pages of covariances, (sensors, sensors, blocks), also match the documented order. The
/// first snapshots of the blocks then form a Hermitian matrix.
bool is_hermitian_across_blocks(const Snapshots& input) {
  if (input.is_covariance || input.blocks < 2 || input.blocks > input.sensors) return false;
  Snapshots page = input;
  page.snapshots = page.sensors = input.blocks;
  page.snapshot_stride = input.block_stride;
  const BlockMoments moments = compute_moments(page);
  return std::isnormal(moments.energy) && moments.sensor_difference > 0 &&
         moments.is_negligible(moments.skew);
}

}  // namespace

bool validate_samples(const Snapshots& input) {
  require(!is_hermitian_across_blocks(input), "{}", kHermitianBlocksMessage);
  std::string error;
  int invalid_count = 0;
  for (std::int64_t block = 0; block < input.blocks && invalid_count < kMaxBlockCount; ++block) {
    const BlockMoments moments = compute_moments(input.slice(block, 1));
    if (!std::isnormal(moments.energy)) continue;
    error = diagnose_block(input, moments);
    if (error.empty()) return true;
    ++invalid_count;
  }
  require(error.empty(), "{}", error);
  return false;
}

}  // namespace sparsedoa::io
