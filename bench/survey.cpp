// The survey of random scenes: bench_survey [SCENES [SEED]]. With a seed it also lists each error.
#include "bench/survey.hpp"

#include <print>
#include <span>

#include "host/support/format.hpp"

namespace sparsedoa::bench {
namespace {

constexpr int kDefaultSceneCount = 2500;
constexpr std::uint64_t kDefaultSeed = 20270107;

void print_error(const SurveyScene& drawn, const Simulation& truth, const Result& result,
                 std::int64_t block) {
  const auto& [array, scene] = drawn;
  const auto get_row = [&](const std::vector<float>& values) {
    return std::span(values).subspan(block * result.width, result.count[block]);
  };
  std::print(
      "{} {} {} fit {:.2f}: array {::.3g}, T {}, correlation {:.2f}, {:.0f} dB + {::.0f}, {::.1f}: "
      "{::.1f} ± {::.2f}\n",
      result.width == truth.sources ? "given" : "counted", to_string(result.status[block]),
      to_string(result.model[block]), result.fit[block], array.positions(), scene.snapshots,
      scene.correlation, scene.snr_db, scene.power_db,
      std::span(truth.angle_deg).subspan(block * truth.sources, truth.sources),
      get_row(result.angle_deg), get_row(result.std_deg));
}

/// Returns whether the row meets its targets.
bool print_row(std::string_view name, const SurveyCounts& counts, bool is_resolvable,
               double max_false_ok = kMaxFalseOkFraction) {
  const double ok = counts.get_fraction(&SurveyCounts::ok_count);
  const double false_ok = counts.get_fraction(&SurveyCounts::false_ok_count);
  const bool is_met = false_ok < max_false_ok && (!is_resolvable || ok > kMinResolvableOkFraction);
  std::print("| {} | {} | {:.1f}% | {:.2f}% | {:.1f}% | {:.1f}% |{}\n", name, counts.block_count,
             100 * ok, 100 * false_ok, 100 * counts.get_fraction(&SurveyCounts::missed_count),
             100 * counts.get_fraction(&SurveyCounts::reference_missed_count),
             is_met ? "" : " NOT MET");
  return is_met;
}

}  // namespace
}  // namespace sparsedoa::bench

int main(int count, char** arguments) try {
  using namespace sparsedoa::bench;
  const Survey survey = run_survey(count > 1 ? std::stoi(arguments[1]) : kDefaultSceneCount,
                                   count > 2 ? std::stoull(arguments[2]) : kDefaultSeed,
                                   count > 2 ? print_error : SurveyErrorHandler{});
  std::print(
      "\n| Blocks | Number | `ok` | Wrong and `ok` | Missed | Missed from the truth "
      "|\n|---|--:|--:|--:|--:|--:|\n");
  bool is_met = print_row("All, K given", survey.given, false);
  is_met &= print_row("Resolvable, K given", survey.resolvable_given, true);
  is_met &=
      print_row("Resolvable, counted", survey.resolvable_counted, true, kMaxCountedFalseOkFraction);
  return is_met ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nusage: bench_survey [SCENES [SEED]]\n", error.what());
  return 2;
}
