#include "execution/signals.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <mutex>

namespace cuspid::cpu {
namespace {

constexpr std::array fault_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL};

struct Guarded {
  FiberStack& stack;
  std::optional<CaughtSignal> caught;
};

// A thread_local of a loaded library is allocated on first use, which a signal handler must not do.
pthread_key_t guarded_key;

std::array<struct sigaction, NSIG> earlier_actions;

void forward_signal(int number, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_actions[static_cast<std::size_t>(number)];
  const bool was_sent = info->si_code <= 0;
  if (earlier.sa_handler == SIG_IGN && was_sent) return;
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    std::signal(number, SIG_DFL);
    if (was_sent) std::raise(number);  // A fault comes again by itself.
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(number, info, context);
  } else {
    earlier.sa_handler(number);
  }
}

void on_signal(int number, siginfo_t* info, void* context) {
  auto* guarded = static_cast<Guarded*>(pthread_getspecific(guarded_key));
  if (guarded != nullptr && info->si_code > 0) {
    guarded->caught = {number, info->si_code, info->si_addr};
    guarded->stack.leave_from_signal(*static_cast<ucontext_t*>(context));
  } else if (guarded != nullptr && info->si_code == SI_TKILL && info->si_pid == getpid()) {
    // A later handler, such as Python's faulthandler, has put this one back and raised the signal again. The
    // fault itself comes here once that handler returns.
  } else {
    forward_signal(number, info, context);
  }
}

void install_handlers() {
  if (pthread_key_create(&guarded_key, nullptr) != 0) throw std::bad_alloc();
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int number : fault_signals)
    sigaction(number, &action, &earlier_actions[static_cast<std::size_t>(number)]);
}

}  // namespace

FaultCatcher::FaultCatcher() {
  static std::once_flag installed;
  std::call_once(installed, install_handlers);

  sigset_t faults;
  sigemptyset(&faults);
  for (const int number : fault_signals) sigaddset(&faults, number);
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);

  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if ((stack.ss_flags & SS_DISABLE) == 0) return;
  handler_stack_.emplace(256 * 1024);
  stack = {.ss_sp = handler_stack_->begin(), .ss_flags = 0, .ss_size = handler_stack_->size()};
  sigaltstack(&stack, nullptr);
}

FaultCatcher::~FaultCatcher() {
  const stack_t none{.ss_flags = SS_DISABLE};
  if (handler_stack_) sigaltstack(&none, nullptr);
}

std::optional<CaughtSignal> FaultCatcher::run(FiberStack& stack, void (*entry)(void*), void* context) {
  Guarded fibers{stack, std::nullopt};
  pthread_setspecific(guarded_key, &fibers);
  stack.run(entry, context);
  pthread_setspecific(guarded_key, nullptr);
  return fibers.caught;
}

}  // namespace cuspid::cpu
