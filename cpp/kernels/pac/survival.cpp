#include "kernels/pac/survival.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "kernels/logarithm.hpp"
#include "kernels/pac/binomial_table.hpp"

namespace occamx::pac {
namespace {

/// Steps of work between looks for Ctrl-C inside one trial.
constexpr Index kCheckEvery = 1 << 16;

/// Plays rounds until none is left alive. `play` takes and returns the number alive.
template <class Play>
void play_rounds(Index alive, std::span<double> survivors, Workers& workers, Play play) {
  survivors[0] = static_cast<double>(alive);
  for (std::size_t round = 1; round < survivors.size() && alive > 0; ++round) {
    if (round % 1024 == 0) workers.checkpoint();
    alive = play(alive);
    survivors[round] = static_cast<double>(alive);
  }
}

/// From a function that plays one trial.
template <class Trial>
Trials one_by_one(Trial trial) {
  return [trial](Random& random, Matrix<double> survivors) mutable {
    for (Index i = 0; i < survivors.rows; ++i) {
      trial(random, std::span(&survivors(i, 0), survivors.cols));
    }
  };
}

/// Four lanes on every core, so that a seed gives the same draws everywhere.
using Words [[gnu::vector_size(32)]] = std::uint64_t;
using Reals [[gnu::vector_size(32)]] = double;
using Rounds [[gnu::vector_size(16)]] = std::int32_t;

/// In the open interval (0, 1).
Reals uniforms(Words bits) {
  return Reals(bits >> 12 | std::bit_cast<std::uint64_t>(1.0)) - (1 - 0x1p-53);
}

/// Draws how many rounds each hypothesis lasts, which costs the same for any number of rounds.
class Lifetimes {
 public:
  static constexpr int kChunk = 64;

  /// `scales` is 1 / ln(1 - error), padded with zeros to whole chunks.
  Lifetimes(std::span<const double> scales, Index hypotheses)
      : scales_(scales), hypotheses_(hypotheses) {}

  void operator()(Random& random, std::span<double> survivors) {
    Words state[4];
    for (Words& words : state)
      words = Words{random.bits(), random.bits(), random.bits(), random.bits()};
    // A tally for each lane, so that equal lifetimes in a row do not wait for each other.
    ending_.assign(4 * survivors.size(), 0);
    Index* ending = ending_.data();
    const Reals last_round = static_cast<double>(survivors.size() - 1) - Reals{};
    Logarithm<Reals, Words> draws[kChunk / 4];
    alignas(32) std::uint32_t lifetimes[kChunk]{};
    const auto count = [&](int i) {
      for (int lane = 0; lane < 4; ++lane) ++ending[4 * Index{lifetimes[i + lane]} + lane];
    };
    for (std::size_t start = 0; start < scales_.size(); start += kChunk) {
      // Counting the previous chunk is integer work, which hides behind the vector work.
      for (int i = 0; i < kChunk; i += 4) {
        draws[i / 4].start(uniforms(next_bits(state)));
        count(i);
      }
      for (int i = 0; i < kChunk; i += 4) {
        Reals scale;
        std::memcpy(&scale, &scales_[start + i], sizeof scale);
        const Reals life = draws[i / 4].finish<false>() * scale;
        const auto rounds = __builtin_convertvector(life < last_round ? life : last_round, Rounds);
        std::memcpy(lifetimes + i, &rounds, sizeof rounds);
      }
    }
    for (int i = 0; i < kChunk; i += 4) count(i);
    Index alive = 0;
    for (std::size_t round = survivors.size(); round-- > 0;) {
      for (int lane = 0; lane < 4; ++lane) alive += ending[4 * round + lane];
      survivors[round] = static_cast<double>(alive);
    }
    survivors[0] = static_cast<double>(hypotheses_);  // not the padding, which lasts no round
  }

 private:
  std::span<const double> scales_;
  Index hypotheses_;
  std::vector<Index> ending_;
};

}  // namespace

Tally survive_equal(Index hypotheses, double error, const Plan& plan, Workers& workers) {
  // Large tables repay their building only over many trials.
  const BinomialTable failures(std::min<double>(hypotheses, 10.0 * plan.trials), error);
  // Trials go side by side, so that one's look-ups need not wait for the last round's.
  const auto trials = [&](Random& random, Matrix<double> survivors) {
    Index alive[kMaxTrialsAtOnce];
    const std::span counts(alive, survivors.rows);
    std::ranges::fill(counts, hypotheses);
    for (Index round = 0; round < survivors.cols; ++round) {
      if (round % 1024 == 1023) workers.checkpoint();
      if (round > 0 && !failures.thin(random, counts)) break;
      for (Index i = 0; i < survivors.rows; ++i)
        survivors(i, round) = static_cast<double>(alive[i]);
    }
  };
  return tally(trials, 4.0 * plan.rounds, plan, workers);
}

Tally survive_unequal(std::span<const double> errors, const Plan& plan, Workers& workers) {
  std::vector<double> scales(Lifetimes::kChunk * ceil_div(std::ssize(errors), Lifetimes::kChunk));
  std::ranges::transform(errors, scales.begin(), [](double error) {
    return error > 0 ? 1 / std::log1p(-error) : -kInfinity;
  });
  return tally(one_by_one(Lifetimes(scales, std::ssize(errors))), 1.5 * errors.size(), plan,
               workers);
}

Tally survive_correlated(Index hypotheses, std::span<const double> thresholds, double correlation,
                         const Plan& plan, Workers& workers) {
  const double shared = std::sqrt(correlation), own = std::sqrt(1 - correlation);
  const auto alike = [&](Random& random, std::span<double> survivors) {
    play_rounds(hypotheses, survivors, workers, [&](Index alive) {
      const double margin = shared * random.normal() - thresholds[0];
      // Draws the rarer outcome, whose probability has not been rounded towards 1.
      const double rare = own > 0 ? std::erfc(std::abs(margin) / own / std::numbers::sqrt2) / 2 : 0;
      const Index count = random.binomial(alive, rare);
      return margin >= 0 ? alive - count : count;
    });
  };
  if (thresholds.size() == 1) return tally(one_by_one(alike), 80.0 * plan.rounds, plan, workers);

  const auto unlike = [&, living = std::vector<double>()](Random& random,
                                                          std::span<double> survivors) mutable {
    living.assign(thresholds.begin(), thresholds.end());
    play_rounds(hypotheses, survivors, workers, [&](Index alive) {
      const double common = shared * random.normal();
      Index kept = 0;
      for (Index i = 0; i < alive; ++i) {
        if ((i + 1) % kCheckEvery == 0) workers.checkpoint();
        const double threshold = living[kept] = living[i];
        kept += common + own * random.normal() >= threshold;
      }
      return kept;
    });
  };
  return tally(one_by_one(unlike), 3.0 * hypotheses * std::min<Index>(plan.rounds, 8), plan,
               workers);
}

Tally survive_resampled(Matrix<const std::uint64_t> correct, Index hypotheses, const Plan& plan,
                        Workers& workers) {
  const auto trial = [&, living = std::vector<std::uint64_t>()](
                         Random& random, std::span<double> survivors) mutable {
    living.assign(correct.cols, ~std::uint64_t{0});
    play_rounds(hypotheses, survivors, workers, [&](Index) {
      const std::uint64_t* row = &correct(random.below(correct.rows), 0);
      Index alive = 0;
      for (std::uint64_t& word : living) alive += std::popcount(word &= *row++);
      return alive;
    });
  };
  return tally(one_by_one(trial), (5.0 + correct.cols) * plan.rounds, plan, workers);
}

}  // namespace occamx::pac
