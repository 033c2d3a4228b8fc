#include "host/train/provenance.hpp"

#include <nlohmann/json.hpp>

#include "sparsedoa/estimator.hpp"

namespace sparsedoa::training {
namespace {

using nlohmann::json;

json to_metrics_json(const Validation& validation) {
  return {{"epoch", validation.epoch},
          {"loss", validation.loss},
          {"missed", validation.missed},
          {"rmse_deg", validation.rmse_deg},
          {"nmse", validation.nmse}};
}

}  // namespace

std::string format_provenance(const Array& array, const TrainOptions& options,
                              const std::vector<Validation>& history, const Validation& best,
                              Training::End end) {
  const json record = {{"command", options.command},
                       {"program", "sparsedoa " + version()},
                       {"seed", options.seed},
                       {"sensors", array.size()},
                       {"epochs", history.back().epoch},
                       {"end", to_string(end)},
                       {"validation", to_metrics_json(best)},
                       {"validation_at_start", to_metrics_json(history.front())}};
  // A command line may hold bytes that are not UTF-8.
  return record.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace sparsedoa::training
