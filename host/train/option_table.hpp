// Training options as text, under the names that the command and Python share.
#pragma once

#include <map>
#include <span>

#include "sparsedoa/train.hpp"

namespace sparsedoa::training {

struct OptionSpec {
  enum class Group : std::uint8_t { network, scenes, training };

  Group group;
  std::string_view name;   ///< Such as "pair-gap".
  std::string_view value;  ///< The placeholder for its value in the help. Empty for a flag.
  std::string_view help;
};

std::span<const OptionSpec> get_option_specs();

/// `provided_options` maps option names to their text. Throws `InputError`.
TrainOptions parse_options(const std::map<std::string, std::string>& provided_options,
                           const std::optional<Weights>& start);

}  // namespace sparsedoa::training
