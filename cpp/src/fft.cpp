// The only file that knows FFTW.
#include "fft.hpp"

#include <pthread.h>

#include <map>
#include <mutex>
#include <type_traits>

#include "dprime/runtime.hpp"

// The symbols of a private copy of FFTW have a prefix: see Fftw.cmake.
#ifdef DPRIME_FFTW_PREFIX
#define DPRIME_SYMBOL(name) __asm__(DPRIME_FFTW_PREFIX #name)
#else
#define DPRIME_SYMBOL(name)
#endif

// The FFTW inside a pyFFTW wheel comes without its header. These are from FFTW 3's stable
// interface.
extern "C" {
void* fftw_plan_many_dft(int rank, const int* n, int howmany, double* in, const int* inembed,
                         int istride, int idist, double* out, const int* onembed, int ostride,
                         int odist, int sign, unsigned flags) DPRIME_SYMBOL(fftw_plan_many_dft);
void* fftwf_plan_many_dft(int rank, const int* n, int howmany, float* in, const int* inembed,
                          int istride, int idist, float* out, const int* onembed, int ostride,
                          int odist, int sign, unsigned flags) DPRIME_SYMBOL(fftwf_plan_many_dft);
void fftw_execute_dft(void* plan, double* in, double* out) DPRIME_SYMBOL(fftw_execute_dft);
void fftwf_execute_dft(void* plan, float* in, float* out) DPRIME_SYMBOL(fftwf_execute_dft);
void fftw_destroy_plan(void* plan) DPRIME_SYMBOL(fftw_destroy_plan);
void fftwf_destroy_plan(void* plan) DPRIME_SYMBOL(fftwf_destroy_plan);
extern const char fftwf_version[] DPRIME_SYMBOL(fftwf_version);
}

namespace dprime {
namespace {

// FFTW_ESTIMATE. A measured plan differs from run to run, and so would the bits.
constexpr unsigned kEstimate = 1U << 6;
constexpr size_t kCachedLengths = 64;

template <class Real>
struct Fftw {
  static constexpr auto plan = fftw_plan_many_dft;
  static constexpr auto execute = fftw_execute_dft;
  static constexpr auto destroy = fftw_destroy_plan;
};
template <>
struct Fftw<float> {
  static constexpr auto plan = fftwf_plan_many_dft;
  static constexpr auto execute = fftwf_execute_dft;
  static constexpr auto destroy = fftwf_destroy_plan;
};

// FFTW's planner is not thread-safe. A fork waits for the lock, so the child never inherits it
// held.
std::mutex planner;
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { planner.lock(); }, [] { planner.unlock(); }, [] { planner.unlock(); });

}  // namespace

template <class Real>
FftPlans<Real>::FftPlans(size_t length) {
  require(length > 0 && length <= (1U << 26), "an FFT length must be from 1 to 2^26");
  const Buffer<Real> in(kLines * line_pitch(length)), out(kLines * line_pitch(length));
  const int n = static_cast<int>(length), distance = static_cast<int>(line_pitch(length) / 2);
  const std::lock_guard lock(planner);
  for (const int back : {0, 1})
    for (const int half : {0, 1}) {
      plans_[back][half] =
          Fftw<Real>::plan(1, &n, kLines >> half, in.data(), nullptr, 1, distance, out.data(),
                           nullptr, 1, distance, 2 * back - 1, kEstimate);
      if (!plans_[back][half]) throw std::runtime_error("FFTW could not plan a transform");
    }
}

template <class Real>
FftPlans<Real>::~FftPlans() {
  const std::lock_guard lock(planner);
  for (const auto& pair : plans_)
    for (void* plan : pair) Fftw<Real>::destroy(plan);
}

template <class Real>
std::shared_ptr<const FftPlans<Real>> FftPlans<Real>::of(size_t length) {
  using Cache = std::map<size_t, std::shared_ptr<const FftPlans>>;
  // Never destroyed, since other threads may still be at work when the process exits.
  constinit static Cache* cache = nullptr;
  {
    const std::lock_guard lock(planner);
    if (!cache) cache = new Cache;
    if (const auto found = cache->find(length); found != cache->end()) return found->second;
  }
  const auto plans = std::make_shared<const FftPlans>(length);
  Cache evicted;  // outlives the lock, which its plans' destructors take
  const std::lock_guard lock(planner);
  if (cache->size() >= kCachedLengths) evicted.swap(*cache);
  cache->emplace(length, plans);
  return plans;
}

// An out-of-place complex plan leaves its input unchanged.
template <class Real>
void FftPlans<Real>::forward(const Real* in, Real* out, size_t needed) const {
  Fftw<Real>::execute(plans_[0][2 * needed <= kLines], const_cast<Real*>(in), out);
}

template <class Real>
void FftPlans<Real>::backward(const Real* in, Real* out, size_t needed) const {
  Fftw<Real>::execute(plans_[1][2 * needed <= kLines], const_cast<Real*>(in), out);
}

template class FftPlans<float>;
template class FftPlans<double>;

size_t fast_length(size_t least) {
  size_t best = SIZE_MAX;
  for (size_t length : {1, 3, 5}) {
    while (length < least) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

std::string fftw_version() { return fftwf_version; }
std::string fftw_origin() { return DPRIME_FFTW_ORIGIN; }

}  // namespace dprime
