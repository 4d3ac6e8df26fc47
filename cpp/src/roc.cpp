// The area needs only how many of the other class lie below each score, which takes less than a
// sort. Both classes are dealt into the same ordered buckets. Pairs in different buckets are
// settled by the bucket counts; a bucket is dealt again until it is small enough to compare every
// pair in vector registers, or holds one value.
#include "dprime/roc.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <deque>

#include "buffer.hpp"
#include "kernels/table.hpp"
#include "parallel.hpp"

namespace dprime {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr size_t kMostBuckets = 512;
constexpr size_t kScoresPerBucket = 40;
constexpr size_t kDirectPairs = 80 * 80;

// Some scores of one class. A "wins" count is twice the scores beaten plus the scores tied.
struct Group {
  const double* values;
  const uint32_t* cases;  // their places in the input; null while they are in input order
  size_t size;
  uint64_t wins_outside;  // of each, over the other class's scores in lower buckets
  double* wins;           // for each case of the input; null if only the area is wanted
};
using Groups = std::array<Group, 2>;  // present, absent

// An integer in the same order as the double, with both zeros alike.
uint64_t ordinal(double value) {
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);
  return bits >> 63 ? ~bits : bits | uint64_t{1} << 63;
}

// One class after it has been dealt.
struct DealtScores {
  Buffer<double> values;
  Buffer<uint32_t> cases;
  Buffer<std::uint16_t> buckets;
  std::array<uint32_t, kMostBuckets + 1> starts;

  // Even steps in value suit most scores. Even steps in ordinal bound the depth for the rest.
  void deal(const Group& group, double low, double high, size_t count, bool by_ordinal) {
    std::uint16_t* bucket = buckets.reserve(group.size);
    const double scale = (static_cast<double>(count) - 0.5) / (high - low);
    if (by_ordinal || !std::isnormal(scale)) {
      const uint64_t first = ordinal(low);
      const int shift = std::bit_width((ordinal(high) - first) / count);
      for (size_t i = 0; i < group.size; ++i)
        bucket[i] = static_cast<std::uint16_t>((ordinal(group.values[i]) - first) >> shift);
    } else {
      kernels().assign_buckets(group.values, group.size, low, scale, bucket);
    }
    std::array<uint32_t, kMostBuckets> next;
    std::fill_n(next.begin(), count, 0);
    for (size_t i = 0; i < group.size; ++i) ++next[bucket[i]];
    starts[0] = 0;
    for (size_t b = 0; b < count; ++b) {
      starts[b + 1] = starts[b] + next[b];
      next[b] = starts[b];
    }
    double* to = values.reserve(group.size);
    if (!group.wins) {
      for (size_t i = 0; i < group.size; ++i) to[next[bucket[i]]++] = group.values[i];
      return;
    }
    uint32_t* to_case = cases.reserve(group.size);
    for (size_t i = 0; i < group.size; ++i) {
      const uint32_t place = next[bucket[i]]++;
      to[place] = group.values[i];
      to_case[place] = group.cases ? group.cases[i] : static_cast<uint32_t>(i);
    }
  }

  Group bucket(size_t b, const Group& whole, const DealtScores& other) const {
    return {values.data() + starts[b], whole.wins ? cases.data() + starts[b] : nullptr,
            starts[b + 1] - starts[b], whole.wins_outside + 2 * uint64_t{other.starts[b]},
            whole.wins};
  }
};

class Ranker {
 public:
  // The total wins of the present scores.
  uint64_t rank(const Groups& groups, unsigned threads, size_t depth = 0, bool by_ordinal = false) {
    const auto& [present, absent] = groups;
    const bool direct = present.size * absent.size <= kDirectPairs;
    if (direct && depth > 0) return compare_all(groups);
    double range[2] = {INFINITY, -INFINITY};
    for (const Group& group : groups)
      if (!kernels().extend_range(group.values, group.size, range)) throw NonFinite();
    if (direct) return compare_all(groups);
    if (range[0] == range[1]) return tie_all(groups);

    const size_t size = present.size + absent.size;
    const size_t count = std::clamp<size_t>(size / kScoresPerBucket, 8, kMostBuckets);
    if (levels_.size() <= depth) levels_.emplace_back();
    auto& dealt = levels_[depth];
    const auto deal = [&](size_t side, size_t) {
      dealt[side].deal(groups[side], range[0], range[1], count, by_ordinal);
    };
    const auto rank_bucket = [&](Ranker& ranker, size_t b) {
      const Groups inner{dealt[0].bucket(b, groups[0], dealt[1]),
                         dealt[1].bucket(b, groups[1], dealt[0])};
      return ranker.rank(inner, 1, depth + 1, 2 * (inner[0].size + inner[1].size) > size);
    };
    if (threads == 1) {
      deal(0, 1);
      deal(1, 1);
      uint64_t total = 0;
      for (size_t b = 0; b < count; ++b) total += rank_bucket(*this, b);
      return total;
    }
    for_blocks(2, 1, threads, deal);
    std::atomic<uint64_t> total = 0;
    run_workers(count, threads, [&](Tasks& tasks) {
      Ranker ranker;
      ranker.levels_.resize(depth + 1);
      while (const auto b = tasks.next()) total += rank_bucket(ranker, *b);
    });
    return total;
  }

 private:
  static uint64_t compare_all(const Groups& groups) {
    const auto& [present, absent] = groups;
    if (!present.wins)
      return present.size * present.wins_outside +
             kernels().total_wins(present.values, present.size, absent.values, absent.size);
    for (size_t side = 0; side < 2; ++side) {
      const Group &own = groups[side], &other = groups[1 - side];
      kernels().each_wins(own.values, own.cases, own.size, other.values, other.size,
                          static_cast<double>(own.wins_outside), own.wins);
    }
    return 0;
  }

  static uint64_t tie_all(const Groups& groups) {
    for (size_t side = 0; side < 2; ++side)
      if (const Group& own = groups[side]; own.wins)
        for (size_t i = 0; i < own.size; ++i)
          own.wins[own.cases ? own.cases[i] : i] =
              static_cast<double>(own.wins_outside + groups[1 - side].size);
    return groups[0].size * (groups[0].wins_outside + groups[1].size);
  }

  std::deque<std::array<DealtScores, 2>>
      levels_;  // a deque keeps outer levels in place as it grows
};

// Calls body(row, ranker, groups, threads for this row).
template <class Body>
void for_rows(Scores scores, unsigned threads, Body body) {
  require(scores.n_present > 0 && scores.n_absent > 0, "each class needs a score");
  require(std::max(scores.n_present, scores.n_absent) < size_t{1} << 31,
          "a class may have at most 2^31 - 1 scores");
  const size_t size = scores.n_present + scores.n_absent, step = ceil_div(16384, size);
  threads = worthwhile(threads, 5.0 * static_cast<double>(scores.rows * size));
  run_workers(ceil_div(scores.rows, step), threads, [&](Tasks& tasks) {
    Ranker ranker;
    while (const auto block = tasks.next())
      for (size_t row = *block * step; row < std::min(scores.rows, (*block + 1) * step); ++row) {
        const Groups groups{
            Group{scores.present + row * scores.n_present, nullptr, scores.n_present, 0, nullptr},
            Group{scores.absent + row * scores.n_absent, nullptr, scores.n_absent, 0, nullptr}};
        body(row, ranker, groups, scores.rows == 1 ? threads : 1);
      }
  });
}

}  // namespace

void roc_area(Scores scores, std::span<double> areas, unsigned threads) {
  require_size(areas, scores.rows);
  const double most_wins = 2.0 * static_cast<double>(scores.n_present * scores.n_absent);
  for_rows(scores, threads, [&](size_t row, Ranker& ranker, const Groups& groups, unsigned own) {
    areas[row] = static_cast<double>(ranker.rank(groups, own)) / most_wins;
  });
}

void roc_placements(Scores scores, std::span<double> present, std::span<double> absent,
                    unsigned threads) {
  require_size(present, scores.rows * scores.n_present);
  require_size(absent, scores.rows * scores.n_absent);
  const double n = static_cast<double>(scores.n_present), m = static_cast<double>(scores.n_absent);
  for_rows(scores, threads, [&](size_t row, Ranker& ranker, Groups groups, unsigned own) {
    double* x = groups[0].wins = present.data() + row * scores.n_present;
    double* y = groups[1].wins = absent.data() + row * scores.n_absent;
    ranker.rank(groups, own);
    for (size_t i = 0; i < scores.n_present; ++i) x[i] /= 2 * m;
    for (size_t i = 0; i < scores.n_absent; ++i) y[i] = (2 * n - y[i]) / (2 * n);
  });
}

}  // namespace dprime
