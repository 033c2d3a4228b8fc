#include <gtest/gtest.h>

#include "sparsedoa/error.hpp"
#include "sparsedoa/sweep.hpp"

namespace sparsedoa {
namespace {

TEST(Study, ReadsListsRangesAndMethods) {
  const Study study = Study::from_json(R"({
    "version": 1, "array": [0, 1, 4, 6], "spacing": 0.25, "angles": [-5.5, 20], "snr": "0:0.1:0.3",
    "snapshots": 1e3, "trials": 1e6, "seed": 18446744073709551615, "powers": "0, -3",
    "unit_modulus": true, "grid": 64, "range": [-10, 20],
    "methods": ["net", "sbl:200", {"method": "ista", "label": "I", "iterations": [1, 5]}]})");
  EXPECT_EQ(study.array, Array::minimum_hole(4, 0.25));
  EXPECT_EQ(study.scene, (Scene{.angles_deg = {-5.5, 20},
                                .random = {0, -10, 20},
                                .power_db = {0, -3},
                                .unit_modulus = true}));
  EXPECT_EQ(study.snr_db, (std::vector{0.0, 0.1, 0.2, 0.3}));
  EXPECT_EQ(study.snapshots, std::vector<std::int64_t>{1000});
  EXPECT_EQ(study.trials, 1'000'000);
  EXPECT_EQ(study.seed, UINT64_MAX);
  ASSERT_EQ(study.methods.size(), 3);
  EXPECT_EQ(study.methods[1].trials, 200);
  EXPECT_EQ(study.methods[1].grid, (Grid{Grid::Scale::sine, 64}));
  EXPECT_EQ(study.methods[2].label, "I");
  EXPECT_EQ(study.methods[2].iterations, (std::vector{1, 5}));
}

TEST(Study, RejectsInvalidKeys) {
  const std::pair<std::string, std::string> cases[] = {
      {R"("snapshot": 5)", "unknown key 'snapshot' in the study: did you mean 'snapshots'?"},
      {R"("snr_db": 5)", "did you mean 'snr'?"},
      {R"("methods": [{"method": "sbl", "trails": 5}])",
       "'trails' in a method: did you mean 'trials'"},
      {R"("methods": [{"label": "x"}])", "lacks the key 'method'"},
      {R"("methods": "musik")", "unknown method 'musik'"},
      {R"("methods": ["net", "net"])", "listed twice"},
      {R"("methods": [])", "at least one method"},
      {R"("version": 2)", "version 2"},
      {R"("snr": [])", "snr: the list is empty"},
      {R"("snr": [[1]])", "snr: expected a number"},
      {R"("snr": "0:30:5")", "FIRST:STEP:LAST"},
      {R"("snr": "0:0:5")", "FIRST:STEP:LAST"},
      {R"("snapshots": 2.5)", "snapshots: expected a non-negative integer"},
      {R"("trials": 0)", "trials, not 0"},
      {R"("sensors": 9)", "first 2 to 4"},
      {R"("sources": 3)", "too few for 3 sources"},
      {R"("iterations": 999)", "layers, not 999"},
      {R"("snr": "0:0.001:9", "snapshots": "1:1:999")", "at most 100000 points"},
      {R"("nmse": 1)", "true or false"},
      {R"("snr": 1,)", "not valid JSON"}};
  for (const auto& [keys, cause] : cases) {
    try {
      sweep(Study::from_json(R"({"array": "mha4", "angles": [1, 20], )" + keys + "}"));
      ADD_FAILURE() << keys << " was accepted";
    } catch (const InputError& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace sparsedoa
