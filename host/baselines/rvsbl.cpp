// RVSBL (Dai and So): variational sparse Bayesian learning on a real model of the whole whitened
// covariance, with a column for the noise. The strongest grid points move at each iteration.
#include <algorithm>
#include <numeric>

#include "host/baselines/peaks.hpp"
#include "host/baselines/real_model.hpp"

namespace sparsedoa::baselines {
namespace {

constexpr double kHyperprior = 1e-5;      // the shape and the rate of each precision's Gamma prior
constexpr int kAnnealingIterations = 50;  // with 100 times the error variance
constexpr int kWarmupIterations = 100;    // with a minimum step for each refined point

/// Relative to the mean sensor power. With less noise, whitening amplifies the mismatch between a
/// source and its nearest grid point so much that the iteration converges to zero power.
constexpr double kMinNoisePower = 2.5e-3;

/// Re + Im of a Hermitian matrix keeps its norm, so whitened errors stay white.
Matrix to_real(const CMatrix& hermitian_columns) {
  return hermitian_columns.real() + hermitian_columns.imag();
}

class Rvsbl final : public Method {
 public:
  explicit Rvsbl(const MethodConfig& config) : config_(config) { validate_sensor_count(config); }

  int get_max_sources() const override { return config_.array.max_sources(); }

  MethodResult find_peaks(const Block& block) const override {
    const int n = config_.array.size();
    const int point_count = static_cast<int>(config_.grid.size());
    const double loading =
        std::max(select_min_loading(block),
                 kMinNoisePower - estimate_noise_power(block.covariance, block.source_count));
    const CMatrix loaded = block.covariance + loading * CMatrix::Identity(n, n);
    // The hyperprior is not scale-invariant; it assumes a noise power of 1.
    const double noise_power = estimate_noise_power(loaded, block.source_count);
    const Eigensystem r = compute_eigensystem(loaded / noise_power);
    // (Rᵀ ⊗ R / T)^(−1/2) vec(X) = vec(H X H)
    const CMatrix h =
        r.compose_matrix((std::sqrt(block.snapshot_count) / r.values.array()).sqrt().matrix());
    const Vector y = to_real(multiply(multiply(h, block.covariance / noise_power), h).reshaped());

    Vector sines = config_.grid;
    Matrix phi(n * n, point_count + 1);
    const CMatrix whitened = multiply(h, compute_steering(config_.positions, sines));
    phi.leftCols(point_count) = to_real(compute_khatri_rao(whitened, whitened));
    phi.col(point_count) = to_real(multiply(h, h).reshaped());

    Vector gamma = Vector::Ones(point_count + 1);
    Vector mean = Vector::Zero(point_count + 1);
    std::vector<int> order(point_count);
    std::ranges::iota(order, 0);
    const int refined_point_count = std::min(point_count, std::max(n, block.source_count));
    for (int iteration = 0; iteration < config_.max_iteration_count.value_or(300); ++iteration) {
      // Σ = Γ − ΓΦᵀV⁻¹ΦΓ with V = I/β + ΦΓΦᵀ, and ΦΣ = V⁻¹ΦΓ/β.
      const double variance = iteration < kAnnealingIterations ? 100 : 1;
      const Matrix scaled = phi * gamma.asDiagonal();
      Matrix v = multiply(scaled, phi.transpose());
      v.diagonal().array() += variance;
      const Matrix gain = solve_system(v, scaled);
      mean = multiply_adjoint(gain, y);
      const Vector explained = scaled.cwiseProduct(gain).colwise().sum();
      const Vector second_moment = mean.cwiseAbs2() + (gamma - explained).cwiseMax(0);
      const Vector next = (kHyperprior + second_moment.array() / 2) / (kHyperprior + 0.5);
      const double change = (next - gamma).norm() / gamma.norm();
      gamma = next;
      if (!std::isfinite(change) || (change < 1e-5 && iteration >= kWarmupIterations)) break;

      std::partial_sort(order.begin(), order.begin() + refined_point_count, order.end(),
                        [&](int i, int j) { return std::abs(mean[i]) > std::abs(mean[j]); });
      const Vector residual = y - multiply(phi, mean);
      for (int rank = 0; rank < refined_point_count; ++rank) {
        const int l = order[rank];
        const CMatrix a = compute_steering(config_.positions, sines.segment(l, 1));
        const CMatrix w = multiply(h, a);
        const CMatrix dw = multiply(h, compute_steering_derivative(config_.positions, a));
        const Vector b = to_real(compute_khatri_rao(w, dw) + compute_khatri_rao(dw, w));
        const double newton_step = b.dot(mean[l] * residual - variance * gain.col(l)) /
                                   (b.squaredNorm() * second_moment[l]);
        sines[l] += limit_step(newton_step, l, iteration);
        const CMatrix moved_steering =
            multiply(h, compute_steering(config_.positions, sines.segment(l, 1)));
        phi.col(l) = to_real(compute_khatri_rao(moved_steering, moved_steering));
      }
    }
    return extract_peaks(config_, noise_power * noise_power * gamma.head(point_count),
                         sines - config_.grid, noise_power * mean.head(point_count));
  }

 private:
  /// A step longer than a cell is replaced by the minimum step, 0.01 cells. During warm-up so is a
  /// shorter one, because EM underestimates the step.
  double limit_step(double step, int point_index, int iteration) const {
    const double cell = get_cell_width(config_.grid, point_index);
    const bool is_within_cell = std::abs(step) <= cell;
    const bool is_below_min_step = iteration < kWarmupIterations && std::abs(step) < cell / 100;
    return is_within_cell && !is_below_min_step ? step : std::copysign(cell / 100, step);
  }

  MethodConfig config_;
};

}  // namespace

std::unique_ptr<Method> make_rvsbl(const MethodConfig& config) {
  return std::make_unique<Rvsbl>(config);
}

}  // namespace sparsedoa::baselines
