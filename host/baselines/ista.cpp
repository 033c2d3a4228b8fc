// ISTA (Daubechies, Defrise and De Mol) on the paper's whitened real model, on the grid:
// min ½‖r − Cx‖² + λ Σ ‖c_l‖ x_l over powers x ≥ 0.
#include "host/baselines/peaks.hpp"
#include "host/baselines/real_model.hpp"

namespace sparsedoa::baselines {
namespace {

// These two minimise the RMSE for three sources at 0 and 20 dB.
constexpr double kLoading = 0.03;
constexpr double kPenalty = 0.3;  // λ, in standard deviations of the whitened noise

class Ista final : public Method {
 public:
  explicit Ista(const MethodConfig& config) : config_(config) { validate_sensor_count(config); }

  int get_max_sources() const override { return config_.array.max_sources(); }

  MethodResult find_peaks(const Block& block) const override {
    const RealModel model(config_.positions, config_.grid, block.covariance, block.snapshot_count,
                          kLoading);
    // Whitening shrinks the columns near a source, which would slow their convergence.
    const Vector scale = model.c.colwise().norm().cwiseInverse();
    const Matrix c = model.c * scale.asDiagonal();
    const double step = 1 / compute_squared_spectral_norm(c);
    const Matrix scaled_transpose = step * c.transpose();
    const double threshold = step * kPenalty;

    Vector x = Vector::Zero(c.cols());
    for (int iteration = 0; iteration < config_.max_iteration_count.value_or(2000); ++iteration) {
      const Vector residual = model.r - multiply(c, x);
      const Vector next =
          ((x + multiply(scaled_transpose, residual)).array() - threshold).cwiseMax(0);
      const double change = (next - x).norm();
      x = next;
      if (!(change > 1e-5 * x.norm())) break;
    }
    x = x.cwiseProduct(scale);
    return extract_peaks(config_, x.cwiseAbs2(), Vector::Zero(x.size()), x);
  }

 private:
  MethodConfig config_;
};

}  // namespace

std::unique_ptr<Method> make_ista(const MethodConfig& config) {
  return std::make_unique<Ista>(config);
}

}  // namespace sparsedoa::baselines
