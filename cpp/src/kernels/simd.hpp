// GCC vector extensions at this level's width, and the few operations that they lack.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <utility>

#include "table.hpp"

#define DPRIME_INLINE [[gnu::always_inline]] inline
#define DPRIME_UNROLL _Pragma("GCC unroll 20")
// No turn of the next loop reads what another writes.
#ifdef __clang__
#define DPRIME_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define DPRIME_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace dprime::DPRIME_LEVEL {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

#if defined(__AVX512F__)
constexpr size_t kBytes = 64;
#elif defined(__AVX2__)
constexpr size_t kBytes = 32;
#else
constexpr size_t kBytes = 16;
#endif

template <class T>
constexpr size_t kLanes = kBytes / sizeof(T);

template <class T, size_t N>
struct VectorOf {
  typedef T type __attribute__((vector_size(N * sizeof(T))));
};
template <class T, size_t N = kLanes<T>>
using Vec = typename VectorOf<T, N>::type;

template <class T>
DPRIME_INLINE T lesser(T a, T b) {
  return a < b ? a : b;
}
template <class T>
DPRIME_INLINE T greater(T a, T b) {
  return a > b ? a : b;
}

template <class V, class T>
DPRIME_INLINE V load(const T* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class V, class T>
DPRIME_INLINE void store(T* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class V, class T>
DPRIME_INLINE V splat(T value) {
  return value - V{};
}

template <class T, size_t N>
DPRIME_INLINE Vec<T, N / 2> fold(Vec<T, N> v) {
  if constexpr (N == 4)
    return __builtin_shufflevector(v, v, 0, 1) + __builtin_shufflevector(v, v, 2, 3);
  else if constexpr (N == 8)
    return __builtin_shufflevector(v, v, 0, 1, 2, 3) + __builtin_shufflevector(v, v, 4, 5, 6, 7);
  else
    return __builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7) +
           __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15);
}

template <class T, size_t N = kLanes<T>>
DPRIME_INLINE T sum_lanes(Vec<T, N> v) {
  if constexpr (N == 2)
    return v[0] + v[1];
  else
    return sum_lanes<T, N / 2>(fold<T, N>(v));
}

// sum += a * b, in place. Left to itself, GCC reloads or shuffles a full set of accumulators.
template <class V>
DPRIME_INLINE void accumulate(V& sum, V a, V b) {
#ifdef __FMA__
  if constexpr (sizeof a[0] == sizeof(float))
    asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  else
    asm("vfmadd231pd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum += a * b;
#endif
}

// The sums of neighbouring lanes: those of `a`, and then those of `b`.
template <class V, size_t... Lane>
DPRIME_INLINE V sum_neighbours(V a, V b, std::index_sequence<Lane...>) {
  return __builtin_shufflevector(a, b, 2 * Lane...) +
         __builtin_shufflevector(a, b, 2 * Lane + 1 ...);
}

// Adds the sum of each vector's lanes to its total. Each step halves the lanes that a sum takes up,
// and so the vectors that are left.
template <class T, size_t Count, size_t Left = Count, size_t Lanes = kLanes<T>>
DPRIME_INLINE void add_lane_sums(const Vec<T>* vectors, double* totals) {
  if constexpr (Lanes == 1) {
    T sums[Count];
    __builtin_memcpy(sums, vectors, sizeof sums);
    for (size_t i = 0; i < Count; ++i) totals[i] += sums[i];
  } else {
    Vec<T> halved[(Left + 1) / 2];
    DPRIME_UNROLL
    for (size_t i = 0; i < Left; i += 2)
      halved[i / 2] = sum_neighbours(vectors[i], vectors[lesser(i + 1, Left - 1)],
                                     std::make_index_sequence<kLanes<T>>());
    add_lane_sums<T, Count, (Left + 1) / 2, Lanes / 2>(halved, totals);
  }
}

// A full vector of Real from any type of pixel. GCC 12 converts in halves unless told how.
template <class Real, class In>
DPRIME_INLINE Vec<Real> load_as(const In* from) {
  constexpr size_t N = kLanes<Real>;
  if constexpr (std::is_integral_v<In>) {
    Vec<int32_t, N> wide;
#if defined(__AVX512F__)
    if constexpr (N == 16 && sizeof(In) == 1)
      wide = (Vec<int32_t, N>)_mm512_maskz_cvtepu8_epi32(0xffff, load<__m128i>(from));
    else if constexpr (N == 16 && std::is_signed_v<In>)
      wide = (Vec<int32_t, N>)_mm512_maskz_cvtepi16_epi32(0xffff, load<__m256i>(from));
    else if constexpr (N == 16)
      wide = (Vec<int32_t, N>)_mm512_maskz_cvtepu16_epi32(0xffff, load<__m256i>(from));
    else
#elif defined(__AVX2__)
    if constexpr (N == 8 && sizeof(In) == 1)
      wide = (Vec<int32_t, N>)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<long long>(from)));
    else if constexpr (N == 8 && std::is_signed_v<In>)
      wide = (Vec<int32_t, N>)_mm256_cvtepi16_epi32(load<__m128i>(from));
    else if constexpr (N == 8)
      wide = (Vec<int32_t, N>)_mm256_cvtepu16_epi32(load<__m128i>(from));
    else
#endif
      wide = __builtin_convertvector(load<Vec<In, N>>(from), Vec<int32_t, N>);
    return __builtin_convertvector(wide, Vec<Real>);
  } else {
#if defined(__AVX2__) && !defined(__AVX512F__)
    if constexpr (sizeof(In) < sizeof(Real)) return _mm256_cvtps_pd(load<__m128>(from));
#endif
    return __builtin_convertvector(load<Vec<In, N>>(from), Vec<Real>);
  }
}

// The 64-bit products of the low 32 bits of each lane.
DPRIME_INLINE Vec<uint64_t> multiply_low(Vec<uint64_t> a, Vec<uint64_t> b) {
#if defined(__AVX512F__)
  return (Vec<uint64_t>)_mm512_maskz_mul_epu32(0xff, (__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return (Vec<uint64_t>)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
  return (Vec<uint64_t>)_mm_mul_epu32((__m128i)a, (__m128i)b);
#else
  return (a & 0xffffffff) * (b & 0xffffffff);
#endif
}

DPRIME_INLINE Vec<float> square_root(Vec<float> v) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xffff, v);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(v);
#elif defined(__x86_64__)
  return _mm_sqrt_ps(v);
#else
  for (size_t i = 0; i < kLanes<float>; ++i) v[i] = __builtin_sqrtf(v[i]);
  return v;
#endif
}

// x * 0 is zero for a finite x and NaN otherwise.
template <class Real>
DPRIME_INLINE bool all_finite(const Real* values, size_t count) {
  Vec<int32_t> bad{};
  size_t i = 0;
  for (; i + kLanes<Real> <= count; i += kLanes<Real>)
    bad |= (Vec<int32_t>)(load<Vec<Real>>(values + i) * 0 != 0);
  bool finite = sum_lanes<int32_t>(bad) == 0;
  for (; i < count; ++i) finite &= values[i] * 0 == 0;
  return finite;
}

}  // namespace dprime::DPRIME_LEVEL
