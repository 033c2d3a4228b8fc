#include "sparsedoa/train.hpp"

#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/typing.h>

#include <chrono>

#include "host/python/bindings.hpp"
#include "host/train/option_table.hpp"

namespace sparsedoa::python {
namespace {

using Clock = std::chrono::steady_clock;
using ProgressCallback = std::function<void(std::int64_t, std::int64_t)>;

/// The weights, and the exception that ended the training early, or None.
std::pair<Weights, nb::any> run_training(const ArrayLike& array, std::optional<double> spacing,
                                         const std::map<std::string, std::string>& provided_options,
                                         const std::optional<Weights>& start,
                                         const std::string& call,
                                         const std::optional<ProgressCallback>& report_progress) {
  const Array sensor_array = to_array(array, spacing);
  TrainOptions options = training::parse_options(provided_options, start);
  options.command = call;
  nb::object exception = nb::none();
  Clock::time_point next_report_time;
  const auto monitor = [&](std::int64_t completed_count, std::int64_t total_count,
                           const auto& /*history*/) {
    if (Clock::now() < next_report_time && completed_count < total_count)
      return true;  // Taking the GIL can be slow.
    next_report_time = Clock::now() + std::chrono::milliseconds(100);
    const nb::gil_scoped_acquire gil;
    try {
      check_interrupt();
      if (report_progress) (*report_progress)(completed_count, total_count);
    } catch (const nb::python_error& error) {
      exception = nb::borrow(error.value());
    }
    return exception.is_none();
  };
  const Weights weights = [&] {
    const nb::gil_scoped_release gil_release;
    return train(sensor_array, options, monitor).weights;
  }();
  return {weights, nb::borrow<nb::any>(exception)};
}

}  // namespace

void bind_train(nb::module_& module) {
  module.def("run_training", &run_training, "array"_a, "spacing"_a.none(), "provided_options"_a,
             "start"_a.none(), "call"_a, "report_progress"_a.none());
}

}  // namespace sparsedoa::python
