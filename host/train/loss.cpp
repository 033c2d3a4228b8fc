#include "host/train/loss.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/math/team.hpp"
#include "kernels/network/peaks.hpp"

namespace sparsedoa::training {
namespace {

using kernels::NetworkPlan;
using kernels::Spectrum;
using kernels::square;

/// Resolution cells within which a peak counts as a source's.
constexpr double kToleranceCells = 0.75;
/// The miss term saturates at its reciprocal, so that unresolvable scenes do not dominate.
constexpr double kMissSoftness = 0.4;
constexpr double kPowerWeight = 0.5;

template <class T>
int find_nearest_point(const NetworkPlan<T>& plan, double u) {
  const int upper_index =
      std::lower_bound(plan.u + 1, plan.u + plan.grid_point_count - 1, u) - plan.u;
  return u - plan.u[upper_index - 1] < plan.u[upper_index] - u ? upper_index - 1 : upper_index;
}

/// Equation (24), with μ as the estimate of x. δ counts only where x is not zero, since it is
/// undefined elsewhere, and ‖δ‖ is at least the step of the paper's labels, a hundredth of a cell.
template <class T>
double compute_nmse(const NetworkPlan<T>& plan, const Example& example, Spectrum<T> spectrum,
                    Spectrum<T> adjoint) {
  std::vector<double> x(plan.grid_point_count);
  double x_norm = 0;
  double delta_norm = 0;
  for (const TrueSource& source : example.sources) {
    const int l = find_nearest_point(plan, source.u);
    x[l] += source.power;
    x_norm += square(source.power);
    delta_norm += std::max(square(source.u - plan.u[l]), square(0.02 * plan.half_cell[l]));
  }
  double sum = 0;
  for (int l = 0; l < plan.grid_point_count; ++l) {
    sum += square(spectrum.mean[l] - x[l]) / x_norm;
    adjoint.mean[l] += (spectrum.mean[l] - x[l]) / x_norm;
  }
  for (const TrueSource& source : example.sources) {
    const int l = find_nearest_point(plan, source.u);
    const double error = spectrum.delta[l] - (source.u - plan.u[l]);
    sum += square(error) / delta_norm;
    adjoint.delta[l] += error / delta_norm;
  }
  return sum / 2;
}

/// A differentiable approximation of the estimator's error, in three terms: misses, powers and
/// angles.
template <class T>
class PeakLoss {
 public:
  PeakLoss(const NetworkPlan<T>& plan, const Example& example, Spectrum<T> spectrum)
      : plan_(plan),
        sources_(example.sources),
        spectrum_(spectrum),
        cell_(kernels::get_resolution_cell(plan)),
        root_(plan.grid_point_count + 1),
        root_adjoint_(plan.grid_point_count + 1),
        source_index_(plan.grid_point_count + 1, -1) {
    for (int l = 0; l < plan.grid_point_count; ++l) root_[l] = std::sqrt(spectrum.gamma[l]);
    assign_points();
    assign_peaks();
  }

  double compute_loss(double angle_weight, Spectrum<T> adjoint) {
    double loss = compute_miss_term();  // first, since it scales all of `root_adjoint_`
    loss += compute_power_term();
    for (int l = 0; l < plan_.grid_point_count; ++l)
      adjoint.gamma[l] += root_adjoint_[l] / (2 * root_[l]);
    for (int k = 0; k < std::ssize(peaks_); ++k) {
      loss += compute_angle_term(k, angle_weight / static_cast<double>(peaks_.size()), adjoint);
    }
    return loss;
  }

 private:
  /// Beyond an end of a non-periodic grid, returns the index of a sentinel point whose γ is 0.
  int get_neighbor_index(int l, int side) const {
    const int next = l + side;
    if (next >= 0 && next < plan_.grid_point_count) return next;
    return plan_.period > 0 ? (next + plan_.grid_point_count) % plan_.grid_point_count
                            : plan_.grid_point_count;
  }
  T get_position(int l) const { return plan_.u[l] + spectrum_.delta[l]; }

  /// Assigns each point to the nearest source, if that is within the tolerance.
  void assign_points() {
    for (int l = 0, k = 0; l < plan_.grid_point_count; ++l) {
      const auto get_distance = [&](int source) {
        return std::abs(plan_.u[l] - sources_[source].u);
      };
      while (k + 1 < std::ssize(sources_) && get_distance(k + 1) <= get_distance(k)) ++k;
      if (get_distance(k) <= kToleranceCells * cell_) source_index_[l] = k;
    }
  }

  /// For each source, selects the highest of its points as its peak. Peaks cannot be adjacent, so
  /// one of two adjacent peaks is shifted.
  void assign_peaks() {
    for (const TrueSource& source : sources_) peaks_.push_back(find_nearest_point(plan_, source.u));
    for (int l = 0; l < plan_.grid_point_count; ++l) {
      if (source_index_[l] >= 0 && root_[l] > root_[peaks_[source_index_[l]]])
        peaks_[source_index_[l]] = l;
    }
    for (std::size_t k = 1; k < peaks_.size(); ++k) {
      int& previous_peak = peaks_[k - 1];
      if (peaks_[k] >= previous_peak + 2) continue;
      const bool can_shift_previous = previous_peak > (k > 1 ? peaks_[k - 2] + 2 : 0);
      if (can_shift_previous && root_[previous_peak - 1] > root_[peaks_[k] + 1]) --previous_peak;
      peaks_[k] = std::min(previous_peak + 2, plan_.grid_point_count - 1);
    }
    for (const int peak : peaks_) positions_.push_back(get_position(peak));
  }

  bool is_peak(int l) const { return std::ranges::binary_search(peaks_, l); }
  double get_peak_height(int l) const {
    return root_[get_neighbor_index(l, -1)] + root_[l] + root_[get_neighbor_index(l, 1)];
  }

  /// The squared height by which the read-out would rank point l, after the sources' peaks.
  double compute_peak_score(int l) const {
    double suppressed_height = get_peak_height(l);
    for (const int peak : peaks_) {
      const double distance = std::abs(plan_.u[l] - plan_.u[peak]);
      if (peak != l)
        suppressed_height *= std::min(1.0, distance / (kernels::kPeakSuppressionRadius * cell_));
    }
    return square(suppressed_height);
  }

  /// These take the adjoints of the logarithms of `compute_peak_score(l)` and of γ_a / γ_b.
  void add_score_adjoint(int l, double derivative) {
    for (const int index : {get_neighbor_index(l, -1), l, get_neighbor_index(l, 1)})
      root_adjoint_[index] += 2 * derivative / get_peak_height(l);
  }
  void add_ratio_adjoint(int a, int b, double derivative) {
    if (a < plan_.grid_point_count) root_adjoint_[a] += 2 * derivative / root_[a];
    root_adjoint_[b] -= 2 * derivative / root_[b];
  }

  /// The odds that one value exceeds several others are modelled as its ratio to their sum. A miss
  /// is a point that exceeds both its neighbours and the weakest source's peak, or a neighbour that
  /// exceeds a peak and is not a valid peak for the same source.
  double compute_miss_term() {
    double reciprocals = 0;
    for (const int peak : peaks_) reciprocals += 1 / compute_peak_score(peak);
    const double min_score = 1 / reciprocals;

    double odds = 0;
    double min_score_adjoint = 0;
    for (int l = 0; l < plan_.grid_point_count; ++l) {
      const int lower_index = get_neighbor_index(l, -1);
      const int upper_index = get_neighbor_index(l, 1);
      if (is_peak(lower_index) || is_peak(l) || is_peak(upper_index)) continue;
      const double left = square(root_[lower_index] / root_[l]);
      const double right = square(root_[upper_index] / root_[l]);
      const double score_ratio = min_score / compute_peak_score(l);
      const double spurious_odds = 1 / (left + right + score_ratio);
      odds += spurious_odds;
      add_ratio_adjoint(lower_index, l, -square(spurious_odds) * left);
      add_ratio_adjoint(upper_index, l, -square(spurious_odds) * right);
      add_score_adjoint(l, square(spurious_odds) * score_ratio);
      min_score_adjoint -= square(spurious_odds) * score_ratio;
    }
    for (int k = 0; k < std::ssize(peaks_); ++k) {
      const int peak = peaks_[k];
      add_score_adjoint(peak, min_score_adjoint * min_score / compute_peak_score(peak));
      for (const int side : {-1, 1}) {
        const int l = get_neighbor_index(peak, side);
        if (source_index_[l] == k && !is_peak(l + side)) continue;
        odds += square(root_[l] / root_[peak]);
        add_ratio_adjoint(l, peak, square(root_[l] / root_[peak]));
      }
    }

    const double hit_probability = std::pow(1 + odds, -kMissSoftness);
    for (double& derivative : root_adjoint_) derivative *= hit_probability / (1 + odds);
    return (1 - hit_probability) / kMissSoftness;
  }

  /// √γ should sum to each source's power over its assigned points, and be 0 elsewhere. Without
  /// this, raising γ to a high power would lower the odds above without removing a miss.
  double compute_power_term() {
    std::vector<double> errors;
    double norm = 0;
    for (const TrueSource& source : sources_) {
      errors.push_back(-source.power);
      norm += square(source.power);
    }
    const double weight = kPowerWeight / norm;
    const auto get_unassigned_power = [&](int l) { return source_index_[l] < 0 ? root_[l] : 0; };
    double sum = 0;
    for (int l = 0; l < plan_.grid_point_count; ++l) {
      if (source_index_[l] >= 0) errors[source_index_[l]] += root_[l];
      const double pair_power =
          get_unassigned_power(l) +
          get_unassigned_power(l + 1);  // a false source may straddle two points
      sum += square(pair_power);
      for (const int index : {l, l + 1})
        root_adjoint_[index] += source_index_[index] < 0 ? 2 * weight * pair_power : 0;
    }
    for (int l = 0; l < plan_.grid_point_count; ++l) {
      if (source_index_[l] >= 0) root_adjoint_[l] += 2 * weight * errors[source_index_[l]];
    }
    for (const double error : errors) sum += square(error);
    return weight * sum;
  }

  /// The squared error of the read-out's position in units of three bounds, growing only as its
  /// logarithm beyond that.
  double compute_angle_term(int k, double weight, Spectrum<T> adjoint) const {
    const T peak = positions_[k];
    const kernels::PeakWindow<T> window(plan_, peak, positions_.data(), std::ssize(positions_));
    std::vector<std::pair<int, double>> offsets;
    double power = 1e-12;
    double moment = 0;
    for (int l = 0; l < plan_.grid_point_count; ++l) {
      if (!(spectrum_.mean[l] > 0)) continue;
      const T offset = kernels::compute_wrapped_offset(plan_, get_position(l), peak);
      if (!window.contains(offset)) continue;
      offsets.emplace_back(l, offset);
      power += spectrum_.mean[l];
      moment += spectrum_.mean[l] * offset;
    }
    const double shift = moment / power;
    const double error = peak + shift - sources_[k].u;
    const double scale = square(3 * sources_[k].deviation) + square(0.005 * cell_);
    const double position_adjoint = weight * 2 * error / (scale + square(error));
    for (const auto& [l, offset] : offsets) {
      adjoint.mean[l] += position_adjoint * (offset - shift) / power;
      adjoint.delta[l] += position_adjoint * spectrum_.mean[l] / power;
    }
    adjoint.delta[peaks_[k]] += position_adjoint * 1e-12 / power;
    return weight * std::log1p(square(error) / scale);
  }

  const NetworkPlan<T>& plan_;
  const std::vector<TrueSource>& sources_;
  Spectrum<T> spectrum_;
  double cell_;
  std::vector<double> root_;          // √γ
  std::vector<double> root_adjoint_;  // its adjoint
  std::vector<int> source_index_;     // of each point, or −1
  std::vector<int> peaks_;            // by source
  std::vector<T> positions_;          // u + δ of the peaks
};

}  // namespace

template <class T>
double compute_loss(const NetworkPlan<T>& plan, Loss loss, double angle_weight,
                    const Example& example, Spectrum<T> spectrum, Spectrum<T> adjoint) {
  if (!std::isfinite(spectrum.mean[0])) return NAN;  // an inverse failed
  return loss == Loss::nmse
             ? compute_nmse(plan, example, spectrum, adjoint)
             : PeakLoss<T>(plan, example, spectrum).compute_loss(angle_weight, adjoint);
}

template double compute_loss(const NetworkPlan<float>&, Loss, double, const Example&,
                             Spectrum<float>, Spectrum<float>);
template double compute_loss(const NetworkPlan<double>&, Loss, double, const Example&,
                             Spectrum<double>, Spectrum<double>);

double compute_squared_error(const NetworkPlan<float>& plan, const Example& example,
                             Spectrum<float> spectrum) {
  const int count = static_cast<int>(example.sources.size());
  std::vector<float> scratch(plan.grid_point_count);
  std::vector<double> sines;
  kernels::find_peaks(kernels::SerialTeam{}, plan, spectrum, count, scratch.data(),
                      [&](int, float u, float power) {
                        if (power > 0) sines.push_back(std::clamp(u, -1.0F, 1.0F));
                      });
  if (std::ssize(sines) < count) return NAN;
  std::ranges::sort(sines);
  double sum = 0;
  for (int k = 0; k < count; ++k) {
    const double truth = example.sources[k].u;
    if (std::abs(sines[k] - truth) > kToleranceCells * kernels::get_resolution_cell(plan))
      return NAN;
    sum += square((std::asin(sines[k]) - std::asin(truth)) * 180 / kernels::kPi);
  }
  return sum / count;
}

}  // namespace sparsedoa::training
