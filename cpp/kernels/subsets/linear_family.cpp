#include <algorithm>
#include <cmath>

#include "kernels/simd.hpp"
#include "kernels/subsets/family.hpp"
#include "kernels/subsets/linear_fitter.hpp"

namespace occamx::subsets {
namespace {

constexpr double kDoubtful = 1e-7;  // smaller pivots and residuals are recomputed afresh
constexpr double kSweepsPerRebuild = 2000;
constexpr Index kChunk = 2 * simd::kLanes<double>;  // rows are padded to a multiple of this

/// Doubles that start on a vector boundary: stores that straddle cache lines are much slower.
class AlignedBuffer {
 public:
  explicit AlignedBuffer(Index size = 0) { grow_to(size); }

  void grow_to(Index size) {
    if (size / 4 > std::ssize(quads_)) quads_.resize(size / 4);
  }
  double* data() { return as_doubles(quads_).data(); }
  double& operator[](Index i) { return data()[i]; }

 private:
  std::vector<Quad> quads_;
};

/// The Gram matrix swept on the model's columns. Only their rows are stored, with the diagonal and
/// the target's row, so a peek at one column costs O(1) and a move O(size * columns).
class LinearCursor : public Cursor {
 public:
  LinearCursor(Matrix<const double> gram, const FitTable& table, const Space& space,
               Workers& workers)
      : gram_(gram),
        table_(table),
        space_(space),
        workers_(workers),
        fitter_(gram, table, workers),
        target_(space.columns()),
        length_(ceil_div(target_ + 1, kChunk) * kChunk),
        slots_(length_, -1),
        diagonal_(length_),
        pivot_row_(length_),
        target_row_(length_) {
    // Small buffers that grew later would land among those of other threads.
    for (std::vector<int>* list : {&members_, &changes_}) list->reserve(length_);
    block_.reserve(64);
    std::vector<int> kept;
    space.expand({}, kept);
    rebuild(kept);
  }

  double peek(std::span<const int> flips) override {
    if (flips.size() != 1 || space_.width(flips[0]) != 1) return peek_block(flips);
    work += 20;
    const int column = space_.starts[flips[0]];
    const double pivot = diagonal_[column], cross = target_row_[column];
    const double unexplained = diagonal_[target_] - cross * cross / pivot;
    const int direction = slots_[column] >= 0 ? -1 : 1;  // which is the sign of a sound pivot
    if (!(std::min(unexplained, direction * pivot) > kDoubtful)) return peek_afresh(flips);
    return table_.log_bayes_factor(unexplained, size() + direction);
  }

  void move(std::span<const int> flips) override {
    if (flips.size() == 1) {
      for (int j = space_.starts[flips[0]]; j < space_.starts[flips[0] + 1]; ++j) sweep(j);
    } else {
      list_changes(flips);
      for (const int column : changes_) sweep(column);
    }
    if (wear_ > kSweepsPerRebuild) rebuild(members_);
  }

 private:
  int size() const { return static_cast<int>(members_.size()); }
  double* row(Index slot) { return &rows_[slot * length_]; }

  /// Those that leave come first, so that a column can replace its own duplicate.
  void list_changes(std::span<const int> flips) {
    changes_.clear();
    for (const bool leaving : {true, false}) {
      for (const int term : flips) {
        if ((slots_[space_.starts[term]] >= 0) != leaving) continue;
        for (int column = space_.starts[term]; column < space_.starts[term + 1]; ++column) {
          changes_.push_back(column);
        }
      }
    }
  }

  double entry(int i, int j) {
    if (i == j) return diagonal_[i];
    if (i == target_) return target_row_[j];
    if (slots_[i] >= 0) return row(slots_[i])[j];
    if (slots_[j] >= 0) return row(slots_[j])[i];
    double value = gram_(i, j);
    for (int slot = 0; slot < size(); ++slot) value -= gram_(i, members_[slot]) * row(slot)[j];
    return value;
  }

  /// Sweeps a copy of the few entries that the changing columns share with the target.
  [[gnu::noinline]] double peek_block(std::span<const int> flips) {
    list_changes(flips);
    changes_.push_back(target_);
    const int count = static_cast<int>(changes_.size());
    work += 30 + count * count * (4 + size() / 4.0 + count / 8.0);
    block_.resize(count * count);
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j <= i; ++j) block_[i * count + j] = entry(changes_[i], changes_[j]);
    }
    int new_size = size();
    for (int k = 0; k < count - 1; ++k) {
      const bool inside = slots_[changes_[k]] >= 0;
      const double pivot = block_[k * count + k];
      if (!inside && !(pivot > kDoubtful)) return peek_afresh(flips);
      new_size += inside ? -1 : 1;
      for (int i = k + 1; i < count; ++i) {
        const double multiplier = block_[i * count + k] / pivot;
        for (int j = k + 1; j <= i; ++j)
          block_[i * count + j] -= multiplier * block_[j * count + k];
      }
    }
    return block_.back() > kDoubtful ? table_.log_bayes_factor(block_.back(), new_size)
                                     : peek_afresh(flips);
  }

  [[gnu::noinline]] double peek_afresh(std::span<const int> flips) {
    list_changes(flips);
    trial_ = members_;
    for (const int column : changes_) {
      if (std::erase(trial_, column) == 0) trial_.push_back(column);
    }
    std::ranges::sort(trial_);
    const double score = fitter_.score(trial_);
    work += std::exchange(fitter_.work, 0);
    if (size() > 50) workers_.checkpoint();
    return score;
  }

  void rebuild(std::vector<int> columns) {
    for (const int column : members_) slots_[column] = -1;
    members_.clear();
    std::copy_n(&gram_(target_, 0), gram_.cols, target_row_.data());
    for (Index j = 0; j < gram_.cols; ++j) diagonal_[j] = gram_(j, j);
    for (const int column : columns) sweep(column);
    wear_ = 0;
  }

  /// Fills pivot_row_ with the row of a column that is not in the model.
  void compute_row(int column) {
    const double* products = &gram_(column, 0);
    std::copy_n(products, gram_.cols, pivot_row_.data());
    for (Index j = 0; j < length_; j += kChunk) {
      simd::Doubles low = simd::load(&pivot_row_[j]),
                    high = simd::load(&pivot_row_[j + kChunk / 2]);
      for (int slot = 0; slot < size(); ++slot) {
        low -= products[members_[slot]] * simd::load(row(slot) + j);
        high -= products[members_[slot]] * simd::load(row(slot) + j + kChunk / 2);
      }
      simd::store(&pivot_row_[j], low);
      simd::store(&pivot_row_[j + kChunk / 2], high);
    }
    for (int slot = 0; slot < size(); ++slot) pivot_row_[members_[slot]] = row(slot)[column];
  }

  void take_row(int column) {
    const int slot = std::exchange(slots_[column], -1), last = size() - 1;
    std::copy_n(row(slot), length_, pivot_row_.data());
    if (slot != last) {
      std::copy_n(row(last), length_, row(slot));
      members_[slot] = members_[last];
      slots_[members_[slot]] = slot;
    }
    members_.pop_back();
  }

  /// Calls `body` at the start of each vector of a row.
  template <class Body>
  void along_row(Body body) const {
    for (Index j = 0, end = length_; j < end; j += kChunk) body(j), body(j + kChunk / 2);
  }

  void subtract(double multiplier, const double* from, double* to) const {
    along_row([=](Index j) {
      simd::store(to + j, simd::load(to + j) - multiplier * simd::load(from + j));
    });
  }

  /// Moves one column into the model or out of it.
  void sweep(int column) {
    const bool leaving = slots_[column] >= 0;
    leaving ? take_row(column) : compute_row(column);
    const double pivot = leaving ? diagonal_[column] : std::max(diagonal_[column], kCollinear);
    const double inverse = 1 / pivot, sign = leaving ? -1 : 1;
    const double* values = pivot_row_.data();
    const auto update = [&](int own, double* target) {
      const double multiplier = values[own] * inverse;
      subtract(multiplier, values, target);
      target[column] = sign * multiplier;
    };
    for (int slot = 0; slot < size(); ++slot) update(members_[slot], row(slot));
    update(target_, target_row_.data());
    along_row([=, diagonal = diagonal_.data()](Index j) {
      const simd::Doubles value = simd::load(values + j);
      simd::store(diagonal + j, simd::load(diagonal + j) - value * value * inverse);
    });
    diagonal_[column] = -inverse;
    if (!leaving) {
      slots_[column] = size();
      members_.push_back(column);
      rows_.grow_to(size() * length_);
      double* own = row(size() - 1);
      along_row([=](Index j) { simd::store(own + j, simd::load(values + j) * inverse); });
    }
    // A column that was nearly collinear leaves rounding errors as large as its variance.
    wear_ += leaving ? std::abs(pivot) : 1;
    work += 40 + 0.25 * (size() + 3) * (length_ + 16);
    if (size() * length_ > 100'000) workers_.checkpoint();
  }

  Matrix<const double> gram_;
  const FitTable& table_;
  const Space& space_;
  Workers& workers_;
  LinearFitter fitter_;
  int target_;
  Index length_;
  std::vector<int> slots_, members_, changes_, trial_;
  AlignedBuffer diagonal_, pivot_row_, target_row_, rows_;
  std::vector<double> block_;
  double wear_ = 0;
};

class LinearFamily : public Family {
 public:
  LinearFamily(Matrix<const double> gram, std::shared_ptr<const FitTable> table)
      : gram_(gram), table_(std::move(table)) {}

  std::unique_ptr<Fitter> fitter(Workers& workers) const override {
    return std::make_unique<LinearFitter>(gram_, *table_, workers);
  }

  std::unique_ptr<Cursor> cursor(const Space& space, Workers& workers) const override {
    return std::make_unique<LinearCursor>(gram_, *table_, space, workers);
  }

  double fit_work(double size) const override { return 100 + size * size * (15 + size / 5); }

 private:
  Matrix<const double> gram_;
  std::shared_ptr<const FitTable> table_;
};

}  // namespace

std::unique_ptr<Family> linear_family(Matrix<const double> gram,
                                      std::shared_ptr<const FitTable> table) {
  return std::make_unique<LinearFamily>(gram, std::move(table));
}

std::unique_ptr<Family> linear_family(Matrix<const double> gram, const SlopePrior& prior,
                                      int max_columns, double least_unexplained) {
  return linear_family(gram, std::make_shared<FitTable>(prior, max_columns, least_unexplained));
}

}  // namespace occamx::subsets
