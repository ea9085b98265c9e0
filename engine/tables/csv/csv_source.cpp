#include <future>

#include "tables/csv/aligned_text.hpp"
#include "tables/csv/csv_batch.hpp"
#include "tables/csv/csv_layout.hpp"
#include "tables/csv/text_stream.hpp"

namespace weald::tables {
namespace {

/// Reads a file's text in blocks that end at record boundaries.
class TextBlockReader {
 public:
  TextBlockReader(const std::string& path, const ReadOptions& options)
      : stream_(path, options), block_bytes_(options.batch_bytes) {
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
    // Read at least kMinSampleBytes, so that delimiter and alignment detection do not change when
    // the memory limit reduces `options.batch_bytes`.
    constexpr std::size_t kMinSampleBytes = (1 << 20) + 4;
    stream_.read(std::max(block_bytes_, kMinSampleBytes), text_);
    if (text_.starts_with(kByteOrderMark)) text_.erase(0, kByteOrderMark.size());
    const std::optional<char> declared_delimiter = consume_declared_delimiter(text_);
    delimiter_ = options.delimiter    ? *options.delimiter
                 : declared_delimiter ? *declared_delimiter
                                      : find_delimiter(text_ + '\n');
    const bool may_be_aligned = options.delimiter.value_or(' ') == ' ' && !declared_delimiter &&
                                options.number_format.thousands != ' ';
    if (options.is_whitespace_aligned ||
        (may_be_aligned && is_whitespace_aligned(text_, delimiter_))) {
      collapser_.emplace().collapse(text_, 0);
      delimiter_ = '\t';
    }
  }

  char delimiter() const { return delimiter_; }

  /// Returns the next block, or an empty string at the end of the file.
  std::string read_block() {
    // Read an extra 1/16 of `block_bytes_`, which usually includes the end of the last record.
    for (std::size_t target_size = block_bytes_ + block_bytes_ / 16 + 1;; target_size *= 2) {
      if (const std::size_t previous_size = text_.size(); previous_size < target_size) {
        stream_.read(target_size - previous_size, text_);
        if (collapser_) collapser_->collapse(text_, previous_size);
      }
      const std::size_t end_offset = text_.size() > block_bytes_
                                         ? find_record_end(text_, delimiter_, block_bytes_)
                                         : text_.size();
      // A record longer than kMaxLineBytes is returned incomplete; CsvBatch rejects it with its
      // location.
      if (end_offset >= text_.size() && !stream_.is_at_end() &&
          text_.size() <= block_bytes_ + kMaxLineBytes)
        continue;
      std::string block = std::exchange(text_, text_.substr(std::min(end_offset, text_.size())));
      block.resize(std::min(end_offset, block.size()));
      return block;
    }
  }

 private:
  TextStream stream_;
  std::size_t block_bytes_;
  std::string text_;
  char delimiter_ = ',';
  std::optional<WhitespaceCollapser> collapser_;
};

class CsvSource {
 public:
  CsvSource(const std::string& path, const ReadOptions& options, const ThreadArena& arena)
      : block_reader_(path, options), arena_(arena) {
    location_ = {.path = path, .options = options};
    location_.options.delimiter = block_reader_.delimiter();
  }

  std::unique_ptr<Batch> read_batch() {
    std::string text =
        prefetched_block_.valid() ? prefetched_block_.get() : block_reader_.read_block();
    if (text.empty() && location_.names) return nullptr;
    // Prefetch the next block while this one is parsed.
    if (arena_.size() > 1 && text.size() > location_.options.batch_bytes)
      prefetched_block_ =
          std::async(std::launch::async, &TextBlockReader::read_block, &block_reader_);
    auto batch = std::make_unique<CsvBatch>(location_, std::move(text), arena_);
    location_ = batch->get_end_location();
    return batch;
  }

 private:
  TextBlockReader block_reader_;
  const ThreadArena& arena_;
  CsvLocation location_;
  std::future<std::string> prefetched_block_;
};

}  // namespace

BatchSource open_csv(const std::string& path, const ReadOptions& options,
                     const ThreadArena& arena) {
  return
      [source = std::make_shared<CsvSource>(path, options, arena)] { return source->read_batch(); };
}

}  // namespace weald::tables
