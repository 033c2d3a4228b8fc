#pragma once

#include "kernels/covariance/samples.hpp"
#include "kernels/network/plan.hpp"
#include "kernels/search/plan.hpp"

namespace sparsedoa::kernels {

/// What a back end does with one batch: covariance → network → first fit → search.
struct Pipeline {
  ChannelPlan channels;
  NetworkPlan<float> network;
  NetworkPass network_pass;  ///< Its depth is 0 if the network does not run.
  SearchPlan search;
};

}  // namespace sparsedoa::kernels
