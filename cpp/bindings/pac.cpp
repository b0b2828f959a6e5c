#include <limits>

#include "bindings/common.hpp"
#include "kernels/pac/chance.hpp"
#include "kernels/pac/survival.hpp"

namespace occamx {
namespace {

using pac::Plan;

py::tuple to_python(const pac::Tally& tally) {
  py::list power_sums;
  for (const auto& sums : tally.power_sums) power_sums.append(to_array(sums));
  return py::make_tuple(to_array(tally.centre), power_sums, to_array(tally.trials_with_any),
                        to_array(tally.last_round.counts), Index{1} << tally.last_round.shift);
}

auto closed_form(decltype(&pac::expected_survivors) kernel) {
  return [kernel](const Array<double>& errors, double log_copies, double rounds) {
    Workers workers(std::nullopt, poll_python(py::none()));
    return without_gil(kernel, view(errors), log_copies, rounds, workers);
  };
}

}  // namespace

void bind_pac(py::module_ m) {
  m.def("expected_survivors", closed_form(pac::expected_survivors));
  m.def("survival_probability", closed_form(pac::survival_probability));
  py::class_<Plan>(m, "Plan").def(py::init([](Index rounds, Index trials, std::uint64_t seed) {
    require(rounds >= 0 && rounds < std::numeric_limits<std::int32_t>::max() && trials > 0,
            "rounds or trials out of range");
    return Plan{rounds, trials, seed};
  }));
  m.def("survive_equal", [](Index hypotheses, double error, const Plan& plan, Workers& workers) {
    return to_python(without_gil(pac::survive_equal, hypotheses, error, plan, workers));
  });
  m.def("survive_unequal", [](const Array<double>& errors, const Plan& plan, Workers& workers) {
    return to_python(without_gil(pac::survive_unequal, view(errors), plan, workers));
  });
  m.def("survive_correlated", [](Index hypotheses, const Array<double>& thresholds,
                                 double correlation, const Plan& plan, Workers& workers) {
    require(thresholds.size() == 1 || thresholds.size() == hypotheses,
            "wrong number of thresholds");
    return to_python(without_gil(pac::survive_correlated, hypotheses, view(thresholds), correlation,
                                 plan, workers));
  });
  m.def("survive_resampled", [](const Array<std::uint64_t>& correct, Index hypotheses,
                                const Plan& plan, Workers& workers) {
    require(correct.size() > 0, "no examples");
    return to_python(
        without_gil(pac::survive_resampled, matrix(correct), hypotheses, plan, workers));
  });
}

}  // namespace occamx
