#include "record/loops/stack_sampler.hpp"

#include <algorithm>
#include <ranges>

#include "system/proc/kernel_text.hpp"

namespace memtide::record {

bool StackSampler::open_heap(Time now) {
    using namespace std::chrono_literals;
    if (heap_ && now < next_opening_) {
        return true;
    }
    heap_ = python_.open();
    if (heap_) {
        heap_->reader.admit_new_mappings();
        thread_ = main_thread_of(heap_->objects, *python_.interpreter());
    }
    next_opening_ = now + 30s;
    return heap_ != nullptr;
}

std::optional<StackSampler::Stack> StackSampler::read_stack() {
    constexpr std::size_t most_frames = 200;
    heap_->reader.forget();
    std::vector<Address> frames = frames_of_thread(heap_->objects, thread_);
    frames.resize(std::min(frames.size(), most_frames));
    Stack stack;
    for (const Address frame : frames) {
        const Address address = code_of_frame(heap_->objects, frame);
        // A library's frame that has stayed needs no second look at its code, which lies on a page of its own.
        const RunningFrame* last = stack.size() < last_stack_.size() ? &last_stack_[stack.size()] : nullptr;
        const bool has_stayed = last != nullptr && last->frame == frame && last->code->address == address &&
                                !last->code->is_users && last->code->function != "<module>";
        CodeInfo* code = has_stayed ? last->code : codes_.find(*heap_, address);
        if (code == nullptr) {
            // The innermost frames may have given way to others, and what lies outside them is still right.
            return stack.empty() ? std::nullopt : std::optional(stack);
        }
        stack.push_back({frame, code});
    }
    return stack;
}

/// A chain of frames that changes while it is followed breaks off early. So a new outermost frame is believed only if
/// it is seen every time.
std::optional<StackSampler::Stack> StackSampler::read_whole_stack() {
    constexpr int attempts = 3;
    const auto outermost = [](const Stack& stack) { return stack.empty() ? RunningFrame{} : stack.front(); };
    std::optional<Stack> stack;
    int alike = 0;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        const std::optional<Stack> before = std::exchange(stack, read_stack());
        if (stack && outermost(*stack) == outermost(last_stack_)) {
            return stack;
        }
        alike += stack && before && outermost(*stack) == outermost(*before) ? 1 : 0;
    }
    return alike == attempts - 1 ? stack : std::nullopt;
}

std::optional<StackSampler::RunningFrame> StackSampler::frame_of_generator(Address generator) {
    pyheap::Objects& objects = heap_->objects;
    const Address frame =
        objects.is(generator, pyheap::Kind::Generator) ? frame_of(objects, generator, *objects.type_of(generator)) : 0;
    CodeInfo* code = frame != 0 ? codes_.find(*heap_, code_of_frame(objects, frame)) : nullptr;
    return code != nullptr ? std::optional(RunningFrame{frame, code}) : std::nullopt;
}

/// The coroutine that asyncio.run() was given is suspended most of the time, and then on no thread's stack.
void StackSampler::add_main_coroutine(Stack& stack) {
    const auto run = std::ranges::find_if(stack, [](const RunningFrame& each) {
        return is_function({each.code->function, each.code->file}, "/asyncio/runners.py", "run");
    });
    const auto main = run != stack.end()
                          ? frame_of_generator(find_named(variables_of(heap_->objects, run->frame), "main"))
                          : std::nullopt;
    if (main && main->code->is_users && std::ranges::count(stack, *main) == 0) {
        stack.erase(run + 1, stack.end());
        stack.push_back(*main);
    }
}

pyheap::Address StackSampler::find_named(const pyheap::References& references, std::string_view name) {
    const auto label_of = [](const pyheap::Reference& each) { return each.label.value; };
    const auto known = names_.find(name);
    auto found = known != names_.end() ? std::ranges::find(references, known->second, label_of) : references.end();
    if (found == references.end()) {
        found = std::ranges::find_if(references, [&](const pyheap::Reference& each) {
            return each.target != 0 && find_by_name(heap_->objects, {each}, name) != 0;
        });
    }
    if (found == references.end()) {
        return 0;
    }
    names_.insert_or_assign(std::string(name), found->label.value);
    return heap_->objects.is(found->target, pyheap::Kind::Cell)
               ? heap_->reader.word(found->target + cpython::cell_content)
               : found->target;
}

template <class Names>
std::optional<pyheap::Position> StackSampler::read_counter(Address frame, const Names& path) {
    pyheap::Objects& objects = heap_->objects;
    const pyheap::References variables = variables_of(objects, frame);
    Address value = find_named(variables, path.front());
    if (value == 0) {
        const Address globals = heap_->reader.word(frame + objects.heap_layout.frame_globals);
        value = find_named(namespace_of(objects, globals), path.front());
    }
    for (const auto& name : path | std::views::drop(1)) {
        const pyheap::Type* type = objects.type_of(value);
        value = type != nullptr ? find_named(attributes_of(objects, value, *type), name) : 0;
    }
    // It counts the passes that are over.
    const auto done = objects.small_number_of(value);
    return done ? std::optional(pyheap::Position{*done + 1}) : std::nullopt;
}

LoopReading StackSampler::read_loop(const RunningFrame& running, const LoopStatement& loop, int depth) {
    constexpr int deepest_generator = 3;
    pyheap::Objects& objects = heap_->objects;
    LoopReading reading;
    if (const auto& above = loop.iterator_depth) {
        const cpython::HeapLayout& layout = objects.heap_layout;
        const Address slot = running.frame + layout.frame_variables + 8 * running.code->variables +
                             8 * (above->fors * layout.slots_of_for + above->with_items * layout.slots_of_with);
        reading = {.position = position_at(objects, slot), .is_of_iterator = true};
        const auto generator = !reading.position && depth < deepest_generator
                                   ? frame_of_generator(heap_->reader.word(slot) & ~cpython::reference_tag_bits)
                                   : std::nullopt;
        const auto inner = generator ? codes_.loops_around(*generator->code, line_of(objects, generator->frame))
                                     : std::vector<const LoopStatement*>{};
        if (const auto yielding = std::ranges::find_if(inner, &LoopStatement::yields_once); yielding != inner.end()) {
            reading = read_loop(*generator, **yielding, depth + 1);
        }
    }
    if (!reading.position && !loop.counter.empty()) {
        reading = {.position = read_counter(running.frame, loop.counter)};
    }
    return reading;
}

void StackSampler::add_loops(const RunningFrame& running, StackSample& sample, ActiveFrame& active) {
    CodeInfo& code = *running.code;
    if (code.known != nullptr && !code.known->counter.empty()) {
        sample.loops.push_back({{code.function, code.file, code.first_line, 0, std::string(code.known->unit)},
                                read_counter(running.frame, system::split(code.known->counter, '.'))});
        active.loop_lines = {code.first_line};
        return;
    }
    for (const LoopStatement* loop : codes_.loops_around(code, line_of(heap_->objects, running.frame))) {
        const std::string unit = code.known != nullptr                 ? std::string(code.known->unit)
                                 : loop->unit.empty() && code.is_users ? loop->hinted_unit
                                                                       : loop->unit;
        // A generator's loop has been read as that of its caller.
        if (!loop->yields_once && (code.is_users || !unit.empty())) {
            LoopReading& reading = sample.loops.emplace_back(read_loop(running, *loop, 0));
            reading.place = {code.function, code.file, loop->first_line, loop->last_line, unit};
            active.loop_lines.push_back(loop->first_line);
        }
    }
}

std::optional<StackSample> StackSampler::sample(Time now) {
    if (codes_.forget_if_large()) {
        last_stack_.clear();
    }
    std::optional<Stack> stack = open_heap(now) ? read_whole_stack() : std::nullopt;
    if (!stack) {
        return std::nullopt;
    }
    add_main_coroutine(*stack);
    const auto stayed = std::ranges::mismatch(*stack, last_stack_).in1;
    StackSample sample;
    std::vector<ActiveFrame> frames;
    bool reads_loops = true;
    for (auto running = stack->begin(); running != stack->end(); ++running) {
        const CodeInfo& code = *running->code;
        ActiveFrame& active = frames.emplace_back(ActiveFrame{code.function, code.file, code.is_users});
        // Most frames of libraries are gone by the next look, and are not worth the reading of their source.
        const bool is_untried = code.may_have_loops && !code.is_users && code.known == nullptr && !code.loops;
        reads_loops = reads_loops && (!is_untried || running < stayed);
        if (code.may_have_loops && reads_loops) {
            add_loops(*running, sample, active);
        }
    }
    sample.phases = phases_of(frames);
    sample.role = role_of(frames);
    last_stack_ = std::move(*stack);
    return sample;
}

}  // namespace memtide::record
