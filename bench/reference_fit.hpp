// Maximum likelihood from given directions, in float64 and with dense matrices. It shares no code
// with the search, whose back ends and whose survey are checked against it.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "host/linalg/algebra.hpp"
#include "sparsedoa/simulate.hpp"

namespace sparsedoa::bench {

struct ReferenceFit {
  algebra::Vector sines;
  algebra::Vector powers;
  algebra::Vector standard_errors;  ///< Of the sines, from the inverse Fisher matrix.
  double noise;
  double cost;  ///< T (ln det Ω + tr Ω⁻¹R)
};

/// Fits Ω = A P Aᴴ + σ²I, with P diagonal or free.
class ReferenceSolver {
  using CMatrix = algebra::CMatrix;
  using Vector = algebra::Vector;

 public:
  ReferenceSolver(const Array& array, const Simulation& data, std::int64_t block,
                  bool is_correlated)
      : positions_(algebra::to_vector(array.half_wavelengths())),
        snapshot_count_(static_cast<double>(data.snapshots)),
        is_correlated_(is_correlated) {
    const CMatrix samples =
        Eigen::Map<const Eigen::MatrixXcf>(&data.samples[block * data.sensors * data.snapshots],
                                           data.snapshots, data.sensors)
            .cast<std::complex<double>>();
    covariance_ = algebra::multiply_adjoint(samples, samples).conjugate() / snapshot_count_;
  }

  ReferenceFit fit(const Vector& sines) const {
    constexpr int kMaxIterationCount = 60;
    constexpr int kMaxHalvingCount = 14;
    constexpr double kGainTolerance = 1e-5;
    const Eigen::Index count = sines.size();
    Vector parameters = make_start(sines);
    Vector variances = Vector::Constant(parameters.size(), NAN);
    double cost = compute_cost(parameters, count);
    for (int iteration = 0; iteration < kMaxIterationCount; ++iteration) {
      const auto [fisher, gradient] = linearize(parameters, count);
      const algebra::Matrix inverse = algebra::compute_inverse(fisher);
      const Vector step = inverse * gradient;
      variances = inverse.diagonal();
      if (!(step.dot(gradient) > kGainTolerance)) break;
      for (int halving_count = 0; halving_count < kMaxHalvingCount; ++halving_count) {
        const double scale = std::ldexp(1, -halving_count);
        const double trial_cost = compute_cost(parameters + scale * step, count);
        if (!(trial_cost < cost)) continue;
        parameters += scale * step;
        cost = trial_cost;
        break;
      }
    }
    return {parameters.head(count), parameters.segment(count + 1, count),
            variances.head(count).cwiseSqrt(), parameters[count], cost};
  }

 private:
  // The parameters are the sines, σ², the diagonal of P and, if it is free, the rest of P.

  Vector make_start(const Vector& sines) const {
    const Eigen::Index count = sines.size();
    const Eigen::Index sensor_count = positions_.size();
    const double mean_power = covariance_.trace().real() / static_cast<double>(sensor_count);
    const double noise = std::max(
        algebra::estimate_noise_power(covariance_, static_cast<int>(count)), 1e-6 * mean_power);
    Vector parameters = Vector::Zero(count + 1 + count * (is_correlated_ ? count : 1));
    parameters.head(count + 1) << sines, noise;
    if (count == 0) return parameters;
    const CMatrix steering = algebra::compute_steering(positions_, sines);
    const CMatrix gram = algebra::multiply_adjoint(steering, steering) +
                         (count < sensor_count ? 1e-3 : 1) * CMatrix::Identity(count, count);
    const CMatrix dual = algebra::multiply(steering, algebra::compute_inverse(gram));
    const CMatrix sources = algebra::multiply_adjoint(dual, algebra::multiply(covariance_, dual));
    parameters.segment(count + 1, count) = sources.diagonal().real();
    for_each_correlation(count, [&](Eigen::Index index, Eigen::Index k, Eigen::Index l) {
      parameters.segment(index, 2) << sources(k, l).real(), sources(k, l).imag();
    });
    return parameters;
  }

  void for_each_correlation(Eigen::Index count, auto visit) const {
    Eigen::Index index = 2 * count + 1;
    for (Eigen::Index k = 0; is_correlated_ && k < count; ++k) {
      for (Eigen::Index l = 0; l < k; ++l, index += 2) visit(index, k, l);
    }
  }

  CMatrix get_source_covariance(const Vector& parameters, Eigen::Index count) const {
    CMatrix sources =
        parameters.segment(count + 1, count).cast<std::complex<double>>().asDiagonal();
    for_each_correlation(count, [&](Eigen::Index index, Eigen::Index k, Eigen::Index l) {
      sources(k, l) = {parameters[index], parameters[index + 1]};
      sources(l, k) = std::conj(sources(k, l));
    });
    return sources;
  }

  CMatrix compute_model(const Vector& parameters, Eigen::Index count) const {
    const CMatrix steering = algebra::compute_steering(positions_, parameters.head(count));
    CMatrix model =
        algebra::multiply(algebra::multiply(steering, get_source_covariance(parameters, count)),
                          CMatrix(steering.adjoint()));
    model.diagonal().array() += parameters[count];
    return model;
  }

  /// NaN where a power is negative or Ω is not positive definite.
  double compute_cost(const Vector& parameters, Eigen::Index count) const {
    if (parameters.segment(count, count + 1).minCoeff() < 0) return NAN;
    const CMatrix model = compute_model(parameters, count);
    return snapshot_count_ *
           (algebra::compute_log_determinant(model) +
            algebra::multiply(algebra::compute_inverse(model), covariance_).trace().real());
  }

  std::pair<algebra::Matrix, Vector> linearize(const Vector& parameters, Eigen::Index count) const {
    const CMatrix steering = algebra::compute_steering(positions_, parameters.head(count));
    const CMatrix derivative = algebra::compute_steering_derivative(positions_, steering);
    const CMatrix weighted = algebra::multiply(steering, get_source_covariance(parameters, count));
    const CMatrix precision = algebra::compute_inverse(compute_model(parameters, count));
    std::vector<CMatrix> terms;  // W ∂Ω
    const auto add_term = [&](const algebra::CVector& x, const algebra::CVector& y) {
      const CMatrix half = algebra::multiply(CMatrix(x), CMatrix(y.adjoint()));
      terms.push_back(algebra::multiply(precision, CMatrix(half + half.adjoint())));
    };
    for (Eigen::Index k = 0; k < count; ++k) add_term(derivative.col(k), weighted.col(k));
    terms.push_back(precision);
    for (Eigen::Index k = 0; k < count; ++k) add_term(steering.col(k) / 2, steering.col(k));
    for_each_correlation(count, [&](Eigen::Index, Eigen::Index k, Eigen::Index l) {
      add_term(steering.col(k), steering.col(l));
      add_term(std::complex(0.0, 1.0) * steering.col(k), steering.col(l));
    });

    const auto compute_trace = [&](const CMatrix& a, const CMatrix& b) {
      return snapshot_count_ * a.cwiseProduct(b.transpose()).sum().real();
    };
    CMatrix residual = algebra::multiply(precision, covariance_);
    residual.diagonal().array() -= 1;
    algebra::Matrix fisher(parameters.size(), parameters.size());
    Vector gradient(parameters.size());
    for (Eigen::Index a = 0; a < parameters.size(); ++a) {
      gradient[a] = compute_trace(terms[a], residual);
      for (Eigen::Index b = 0; b <= a; ++b)
        fisher(a, b) = fisher(b, a) = compute_trace(terms[a], terms[b]);
    }
    fisher.diagonal() *= 1 + 1e-12;
    return {fisher, gradient};
  }

  Vector positions_;
  double snapshot_count_;
  bool is_correlated_;
  CMatrix covariance_;
};

inline algebra::Vector to_sines(const float* angle_deg, int count) {
  return (Eigen::Map<const Eigen::VectorXf>(angle_deg, count).cast<double>() * std::numbers::pi /
          180)
      .array()
      .sin();
}

}  // namespace sparsedoa::bench
