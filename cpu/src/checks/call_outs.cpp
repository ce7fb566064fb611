#include "checks/call_outs.hpp"

namespace cuspid::cpu {
namespace call_outs {
namespace {

CUSPID_SUSPENDS inline CheckedBlock& runner(abi::Block* block) {
  return *reinterpret_cast<CheckedBlock*>(block);
}

template <auto method, class... Arguments>
CUSPID_SUSPENDS void check(abi::Block* block, Arguments... arguments) {
  if (!(runner(block).checker().*method)(arguments...)) [[unlikely]]
    runner(block).abandon();
}

template <std::size_t size>
CUSPID_SUSPENDS void read(abi::Block* block, const void* address, const void* code) {
  if (!runner(block).checker().read<size>(address, code)) [[unlikely]]
    runner(block).abandon();
}

template <std::size_t size>
CUSPID_SUSPENDS void write(abi::Block* block, const void* address, const void* code) {
  if (!runner(block).checker().write<size>(address, code)) [[unlikely]]
    runner(block).abandon();
}

CUSPID_SUSPENDS void access(abi::Block* block, const void* address, std::size_t size, bool is_write,
                            bool is_volatile, const void* code) {
  // Threads that wait for this write show it by reading again, if only they get the chance.
  if (is_volatile && is_write && runner(block).checker().is_shared(address)) runner(block).step_aside();
  check<&BlockChecker::access>(block, address, size, is_write,
                               is_volatile ? AccessKind::volatile_access : AccessKind::plain, code);
}

CUSPID_SUSPENDS void unchecked_meet(abi::Block* block, bool is_for_grid, bool vote, unsigned, const void*) {
  is_for_grid ? runner(block).grid_barrier() : runner(block).barrier(vote);
}

CUSPID_SUSPENDS void meet(abi::Block* block, bool is_for_grid, bool vote, unsigned number,
                          const void* frame) {
  check<&BlockChecker::arrive_at_barrier>(block, is_for_grid, number, frame);
  unchecked_meet(block, is_for_grid, vote, number, frame);
}

CUSPID_SUSPENDS void unchecked_barrier(abi::Block* block, bool vote, unsigned, const void*) {
  runner(block).barrier(vote);
}

/// Without frames, one with no number cannot be told from any other.
CUSPID_SUSPENDS void barrier(abi::Block* block, bool vote, unsigned number, const void* code) {
  const void* const frame[] = {nullptr, code};
  number != 0 ? meet(block, false, vote, number, static_cast<const void*>(frame))
              : runner(block).barrier(vote);
}

template <class... Arguments>
void ignore(Arguments...) {}

}  // namespace
}  // namespace call_outs

using call_outs::ignore;

constinit const abi::Checks checking_call_outs{
    .read = {call_outs::read<1>, call_outs::read<2>, call_outs::read<4>, call_outs::read<8>,
             call_outs::read<16>},
    .write = {call_outs::write<1>, call_outs::write<2>, call_outs::write<4>, call_outs::write<8>,
              call_outs::write<16>},
    .access = call_outs::access,
    .copy = call_outs::check<&BlockChecker::copy>,
    .begin_atomic = call_outs::check<&BlockChecker::begin_atomic>,
    .end_atomic = call_outs::check<&BlockChecker::end_atomic>,
    .fence = call_outs::check<&BlockChecker::fence>,
    .allocate = call_outs::check<&BlockChecker::allocate>,
    .barrier = call_outs::barrier,
    .meet = call_outs::meet,
    .use_atomic = call_outs::check<&BlockChecker::use_atomic>,
    .leave_range = call_outs::check<&BlockChecker::leave_range>,
};

constinit const abi::Checks idle_call_outs{
    .read = {ignore, ignore, ignore, ignore, ignore},
    .write = {ignore, ignore, ignore, ignore, ignore},
    .access = ignore,
    .copy = ignore,
    .begin_atomic = ignore,
    .end_atomic = ignore,
    .fence = ignore,
    .allocate = ignore,
    .barrier = call_outs::unchecked_barrier,
    .meet = call_outs::unchecked_meet,
    .use_atomic = ignore,
    .leave_range = ignore,
};

}  // namespace cuspid::cpu
