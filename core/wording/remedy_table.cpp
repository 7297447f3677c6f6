#include "wording/remedies.hpp"

namespace memtide::wording {

// NOLINTNEXTLINE(readability-function-size): it is one table.
std::span<const Remedy> remedies() {
    static constexpr auto table = std::to_array<Remedy>({
        {.holder = R"(\bGcf\b.*\.figs\b|Gcf\.figs\b)",
         .advice = "pyplot keeps every figure until it is closed. Call plt.close(figure) after saving each one."},
        {.holder = R"(^Axes\w* .*\._children )",
         .advice = "Each plot() or imshow() adds an artist to the axes. Update one with set_data(), or call "
                   "axes.clear() first."},
        {.holder = R"(\._(forward|backward)(_pre)?_hooks )",
         .advice = "Each register_..._hook() adds a hook that stays. Keep its handle and call handle.remove() when "
                   "done, or register once."},
        {.frame = R"(/transformers/trainer_pt_utils\.py nested_concat)",
         .advice = "The Trainer keeps the outputs of every evaluation batch for compute_metrics. Reduce them with "
                   "preprocess_logits_for_metrics, or set batch_eval_metrics=True."},
        {.frame = "torch::(autograd::)?profiler::",
         .advice =
             "PyTorch's profiler keeps every event while it is on. Give it a schedule, or profile only a few steps."},
        {.holder = "^_StudyInfo .* of FrozenTrial$",
         .advice = "A study keeps every trial with its user_attrs. Save large results to files or as artifacts, and "
                   "keep their paths."},
        {.holder = R"(^_lru_cache_wrapper \S+:[A-Z]\w*\.\w+\.<cache> )",
         .advice = "A cache on a method keeps every `self` that it was called on. Use functools.cached_property, or a "
                   "cache for each instance."},
        {.holder = "^_lru_cache_wrapper ",
         .advice =
             "This cache keeps every argument and result. Give lru_cache a maxsize that fits, or call cache_clear()."},
        {.holder = R"(^(Lifo|Priority)?Queue .*\._?queue )",
         .advice =
             "Items are put into the queue faster than they are taken out. Give it a maxsize, so that put() waits."},
        {.holder = R"(^(ThreadPoolExecutor .*\._work_queue|(Thread)?Pool .*\._taskqueue) )",
         .advice = "Tasks are submitted faster than they finish, and each waits with its arguments. Limit those in "
                   "flight with a Semaphore, or submit in batches."},
        {.holder = R"(^IMap(Unordered)?Iterator )",
         .advice = "imap() does not wait for your loop, so results pile up that it has not yet taken. Give it the "
                   "input in batches, or make the loop faster."},
        {.holder = R"(\._waiters deque of Future$)",
         .advice = "Tasks pile up that wait for this. Call task.cancel() on each one that is no longer needed, such as "
                   "those that asyncio.wait() leaves pending."},
        {.holder = R"( (list|dict|set) of Future$)",
         .advice = "Each Future keeps its result. Drop it once you have read that, as with futures.pop(future) inside "
                   "as_completed()."},
        {.holder = R"(^Manager .*\.loggerDict )",
         .advice = "Every name given to getLogger() makes a logger that is never freed. Use one logger, and a "
                   "LoggerAdapter for what varies."},
        {.holder = R"(^(Root)?Logger .*\.handlers list )",
         .advice = "Each addHandler() adds a handler that stays. Add it once, or call removeHandler() and close it "
                   "when done."},
        {.holder = R"(^MemoryHandler .*\.buffer )",
         .advice = "A MemoryHandler keeps each record with its arguments, and empties only into a target. Give it a "
                   "target and a small capacity, or log summaries."},
        {.holder = R"(^Core .*\.handlers dict of Handler$)",
         .advice =
             "Each logger.add() adds a sink that stays. Add it once, or call logger.remove() with its id when done."},
        {.holder = R"(\._metrics dict of (Counter|Gauge|Summary|Histogram|Info|Enum)$)",
         .advice = "Each new value of a label makes a time series that stays. Label by a small, fixed set of values, "
                   "such as the route rather than the path."},
        {.holder = R"(^DatabaseWrapper .*\.queries_log )",
         .advice = "With DEBUG = True Django keeps the text of each query. Turn DEBUG off, or call "
                   "django.db.reset_queries()."},
        {.holder = R"(^(Model)?Signal .*\.receivers )",
         .advice = "A signal keeps each receiver that was connected with weak=False. Call disconnect() when done, or "
                   "connect once."},
        {.holder = R"(^\w*Session .*\._new )",
         .advice = "The session keeps each added object until it is written. Call session.flush() or commit() after "
                   "each batch."},
        {.holder = R"(^\w*Mock .*(_calls|call_args_list) )",
         .advice = "A Mock keeps the arguments of every call. Call reset_mock(), or use a plain function where the "
                   "calls do not matter."},
        {.holder = R"(^finalize weakref:finalize\._registry )",
         .advice = "weakref.finalize keeps its callback and arguments. If they refer to the object, as a bound method "
                   "does, it is never freed: pass only what the cleanup needs."},
        {.holder = "^cycle ",
         .advice = "itertools.cycle keeps every item of its first pass. Loop over the source anew for each pass."},
        {.holder = "^_tee ",
         .advice = "itertools.tee keeps every item that one branch has seen and another has not. Advance the branches "
                   "together, or iterate twice."},
        {.holder = " of WarningMessage$",
         .advice = "catch_warnings(record=True) keeps every warning. Clear its list now and then, or record around "
                   "less code."},
        {.holder = R"( of \w*(Error|Exception)$)",
         .advice = "A stored exception keeps its traceback, and so every local of its frames. Store repr(error) or "
                   "traceback.format_exc() instead."},
        {.holder = R"(\.__traceback__ traceback of )",
         .advice = "One exception is raised again and again, and its traceback keeps the frames of each time. Raise a "
                   "new exception, or set its __traceback__ to None after each time."},
        {.holder = " of (Table|RecordBatch|ChunkedArray)$",
         .keeping = R"(\.slice\(|\[-?\w*:-?\w*\])",
         .advice = "A slice of Arrow data keeps the buffers of the whole. Keep a copy of the rows, made with take()."},
        {.holder = R"( (Bytes|String)IO of \w+IO$)",
         .advice = "The buffer is written to and never emptied. Call seek(0) and truncate() before reusing it."},
        {.holder = " DataFrame of ",
         .frame = R"(/pandas/core/reshape/concat\.py )",
         .advice = "The frame is copied and grows with each concat. Write each part to a file as it comes, or keep "
                   "only a summary of it."},
        {.frame = R"(/ElementTree\.py iterparse|lxml_5etree_9iterparse)",
         .advice =
             "iterparse() builds the whole tree, even the elements that you skip. Call clear() on each element when "
             "done with it, and remove all that come before it from its parent."},
        {.frame = R"(/etree\.[^/]*\.so)",
         .call = R"(\biterparse\()",
         .advice =
             "iterparse() builds the whole tree, even the elements that you skip. Call clear() on each element when "
             "done with it, and remove all that come before it from its parent."},
        {.frame = R"(/httpx/_client\.py (Async)?Client\.__init__)",
         .advice = "Each httpx client loads its own certificates and connection pool. Make one client and reuse it for "
                   "all requests."},
        {.frame = R"(/libsqlite3\.so\S* pcache1)",
         .advice =
             "These are SQLite's pages. If the database is :memory:, put it in a file. If temporary tables are in "
             "memory, drop each when done with it. Otherwise lower PRAGMA cache_size."},
    });
    return table;
}

}  // namespace memtide::wording
