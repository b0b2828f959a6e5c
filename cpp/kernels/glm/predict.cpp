#include "kernels/glm/predict.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "kernels/dense.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/glm/block.hpp"
#include "kernels/linear.hpp"

namespace occamx::glm {
namespace {

constexpr double kTaskNanoseconds = 40'000;

template <class T>
Matrix<const T> block_of(Matrix<const T> x, Index first, std::vector<double>&) {
  return {x.data + first * x.row_stride, std::min(kBlockRows, x.rows - first), x.cols, x.row_stride,
          x.col_stride};
}

Matrix<const double> block_of(const Columns& x, Index first, std::vector<double>& copy) {
  const Index rows = std::min(kBlockRows, x.rows - first), columns = std::ssize(x.data);
  copy.resize(rows * columns);
  for (Index j = 0; j < columns; ++j) {
    std::visit([&](auto* column) { std::copy_n(column + first, rows, &copy[j * rows]); },
               x.data[j]);
  }
  return Matrix<const double>::col_major(copy.data(), rows, columns);
}

/// A block's scores: a linear predictor, or each class's log probability up to a constant a row.
class Scores {
 public:
  explicit Scores(const Predictor& model)
      : model_(model), classes_(std::ssize(model.positions)), strips_(new Strip[classes_]) {}

  /// False if a predictor is not finite. With `only`, the only predictor is written there instead.
  template <class T>
  bool compute(Matrix<const T> x, Matrix<const double> offset, Index first, double* only) {
    rows_ = x.rows;
    const bool ordinal = model_.family == Family::ordinal;
    bool finite = true;
    for (Index k = 0; k < (ordinal ? 1 : std::ssize(model_.constants)); ++k) {
      double* eta = only ? only : strips_[k + 1].values;
      finite &= predict_rows(x, model_.centres.data(), model_.slopes.data() + k * x.cols,
                             ordinal ? 0 : model_.constants[k], eta);
      for (Index i = 0; offset.cols && i < rows_; ++i) eta[i] += offset(first + i, k);
    }
    if (only) return finite;
    std::fill_n(strips_[0].values, rows_, 0.0);
    if (ordinal) split_at_thresholds();
    return finite;
  }

  void write_winners(Index* out) {
    std::fill_n(out, rows_, 0);
    double* peak = strips_[0];
    for (Index k = 1; k < classes_; ++k) {
      const double* score = strips_[k];
      each_row([&](Index i) {
        const double value = score[i], best = peak[i];
        out[i] += value > best ? k - out[i] : 0;
        peak[i] = value > best ? value : best;
      });
    }
  }

  void write_softmax(double* out, Index stride, bool logs) {
    if (classes_ == 2 && !logs) return write_logistic(out, stride);
    Strip peak, total;
    each_row([&](Index i) { peak[i] = -HUGE_VAL, total[i] = 0; });
    for (Index k = 0; k < classes_; ++k) {
      const double* score = strips_[k];
      each_row([&](Index i) {
        const double value = score[i], best = peak[i];
        peak[i] = value > best ? value : best;
      });
    }
    for (Index k = 0; k < classes_; ++k) {
      double *score = strips_[k], *column = out + model_.positions[k] * stride;
      each_row([&](Index i) { column[i] = score[i] -= peak[i]; });
      exp_in_place(rows_of(logs ? score : column));
      add_scaled(total, 1, logs ? score : column, rows_);
    }
    logs ? log_in_place(rows_of(total)) : each_row([&](Index i) { total[i] = 1 / total[i]; });
    for (double* column = out; column < out + classes_ * stride; column += stride) {
      logs ? add_scaled(column, -1, total, rows_)
           : each_row([&](Index i) { column[i] *= total[i]; });
    }
  }

 private:
  std::span<double> rows_of(double* values) const { return {values, values + rows_}; }
  void each_row(const auto& body) const {
    const Index rows = rows_;
#pragma omp simd
    for (Index i = 0; i < rows; ++i) body(i);
  }

  void write_logistic(double* out, Index stride) {
    const double* eta = strips_[1];
    double *first = out + model_.positions[0] * stride,
           *second = out + model_.positions[1] * stride;
    Strip odds;
    each_row([&](Index i) { odds[i] = -std::abs(eta[i]); });
    exp_in_place(rows_of(odds));
    each_row([&](Index i) {
      const double likelier = 1 / (1 + odds[i]), rarer = odds[i] * likelier, margin = eta[i];
      first[i] = margin > 0 ? rarer : likelier;
      second[i] = margin > 0 ? likelier : rarer;
    });
  }

  /// A class's probability as a product, since a difference of cumulative ones cancels in the
  /// tails.
  void split_at_thresholds() {
    const Strip eta = strips_[1];
    Strip softplus;
    for (Index k = 0; k + 1 < classes_; ++k) {
      const double constant = model_.constants[k];
      const double gap =
          k + 2 < classes_ ? std::log(-std::expm1(model_.constants[k + 1] - constant)) : 0;
      each_row([&](Index i) { softplus[i] = -std::abs(eta[i] + constant); });
      exp_in_place(rows_of(softplus));
      each_row([&](Index i) { softplus[i] += 1; });
      log_in_place(rows_of(softplus));
      double *below = strips_[k], *above = strips_[k + 1];
      each_row([&](Index i) {
        const double margin = eta[i] + constant;
        below[i] -= softplus[i] + (margin > 0 ? margin : 0);
        above[i] = gap - softplus[i] + (margin > 0 ? 0 : margin);
      });
    }
  }

  const Predictor& model_;
  const Index classes_;
  const std::unique_ptr<Strip[]> strips_;
  Index rows_ = 0;
};

}  // namespace

bool predict(const Predictor& predictor, const Rows& x, Matrix<const double> offset, Output output,
             std::span<double> out, std::span<Index> winners, Workers& workers) {
  const Index rows = std::visit([](const auto& source) { return source.rows; }, x);
  const double row_nanoseconds =
      0.2 + 0.07 * predictor.slopes.size() + 0.4 * predictor.positions.size();
  const Index task_rows =
      kBlockRows * std::max<Index>(1, kTaskNanoseconds / (row_nanoseconds * kBlockRows));
  const bool linear = output == Output::linear || predictor.positions.empty();
  std::atomic<bool> finite = true;
  workers.for_each(ceil_div(rows, task_rows), row_nanoseconds * rows, [&](Index task, int) {
    Scores scores(predictor);
    std::vector<double> copy;
    const Index end = std::min(rows, (task + 1) * task_rows);
    for (Index first = task * task_rows; first < end; first += kBlockRows) {
      const auto compute = [&](const auto& source) {
        return scores.compute(block_of(source, first, copy), offset, first,
                              linear ? &out[first] : nullptr);
      };
      if (!std::visit(compute, x)) finite = false;
      if (output == Output::winner) {
        scores.write_winners(&winners[first]);
      } else if (!linear) {
        scores.write_softmax(&out[first], rows, output == Output::log_probability);
      } else if (output == Output::mean && predictor.family != Family::gaussian) {
        exp_in_place(out.subspan(first, std::min(kBlockRows, end - first)));
      }
    }
  });
  return finite;
}

}  // namespace occamx::glm
