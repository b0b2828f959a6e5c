#include "kernels/subsets/triangle.hpp"

#include <cstring>

namespace occamx::subsets {
namespace {

constexpr int kStep = 4;

int padded(int length) { return (length + kStep) / kStep * kStep; }

}  // namespace

Sorter::Sorter(std::vector<int> owners) : owners_(std::move(owners)), term_costs_(owners_.size()) {}

/// A column's cost is its squared coefficient over the coefficient's variance. Row i of the
/// inverse of L holds both: the first at position 0, the second in the rest.
void Sorter::measure(int columns, const double* factor, const int* order) {
  const int stride = padded(columns);
  inverse_.assign((columns + 1) * stride, 0);
  precisions_.assign(stride, 0);
  for (int i = 1; i <= columns; ++i) {
    precisions_[i] = 1 / pivot(factor, i);
    term_costs_[owners_[order[i]]] = 0;
  }
  inverse_[0] = 1;
  for (int i = 1; i <= columns; ++i) {
    const double* multipliers = factor + row_start(i);
    double* row = inverse_.data() + i * stride;
    double variance = precisions_[i];
    for (int first = 0; first < i; first += kStep) {
      Quad sum{}, earlier;
      for (int k = first; k < i; ++k) {
        std::memcpy(&earlier, &inverse_[k * stride + first], sizeof earlier);
        sum -= multipliers[k] * earlier;
      }
      std::memcpy(row + first, &sum, sizeof sum);
      for (int j = 0; j < kStep; ++j) variance += sum[j] * sum[j] * precisions_[first + j];
    }
    row[i] = 1;
    term_costs_[owners_[order[columns + 1 - i]]] += row[0] * row[0] / variance;
  }
}

}  // namespace occamx::subsets
