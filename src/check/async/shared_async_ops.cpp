#include "check/async/shared_async_ops.h"

namespace warpsan::check {

void SharedAsyncOps::clear() {
  words_.clear();
  links_.resize(1);
  async_ops_.resize(1);
  written_ = read_ = {};
  has_reductions_ = false;
}

void SharedAsyncOps::begin(std::shared_ptr<const AsyncOp> async_op) {
  if (async_ops_.size() + links_.size() >= collect_at_) collect();
  async_ops_.push_back(std::move(async_op));
  extensions_.clear();
}

std::span<SharedAsyncOps::Word> SharedAsyncOps::words_of(const machine::ByteRange& range, Span& extent) {
  const Span addresses{range.address(), range.address() + range.size()};
  extent.add(addresses);
  const u32 end = divide_up(addresses.end, 4U);
  if (words_.size() < end) words_.resize(end);
  return std::span(words_).first(end).subspan(addresses.begin / 4);
}

void SharedAsyncOps::add_write(const machine::ByteRange& range) {
  std::ranges::fill(words_of(range, written_), Word{mark_for(range)});
}

void SharedAsyncOps::add_other(const machine::ByteRange& range, bool reduces, const Viewer& issuer) {
  has_reductions_ |= reduces;
  for (Word& word : words_of(range, reduces ? written_ : read_)) {
    auto known = std::find_if(extensions_.rbegin(), extensions_.rend(),
                              [&](const auto& extension) { return extension.first == word.others; });
    if (known == extensions_.rend()) {
      extensions_.emplace_back(word.others, extended(word.others, {mark_for(range), 0, reduces}, issuer));
      known = extensions_.rbegin();
    }
    word.others = known->second;
  }
}

u32 SharedAsyncOps::extended(u32 list, Link fresh, const Viewer& issuer) {
  const AsyncOp& async_op = *async_ops_.back();
  std::vector<Link> kept{fresh};
  for (u32 link = list; link != 0; link = links_[link].next) {
    const AsyncPart old = part_for(links_[link].mark, links_[link].reduces);
    // An agent's tickets end in turn, so its latest stands for the others.
    const bool is_alike = old.writes == fresh.reduces;
    const bool has_same_agent = is_alike && async_op.agent != 0 && old.async_op.agent == async_op.agent;
    if (has_same_agent && old.async_op.ticket >= async_op.ticket) return list;
    if (!has_same_agent && !(is_alike && old.async_op.has_ended_for(issuer, old.lane, old.writes)))
      kept.push_back(links_[link]);
  }
  u32 head = 0;
  std::ranges::reverse(kept);
  for (const Link& link : kept) {
    links_.push_back({link.mark, head, link.reduces});
    head = links_.size() - 1;
  }
  return head;
}

// Keeps only what some word still leads to.
void SharedAsyncOps::collect() {
  std::vector<std::shared_ptr<const AsyncOp>> async_ops(1);
  std::vector<Link> links(1);
  std::vector<u32> new_async_ops(async_ops_.size());
  std::vector<u32> new_links(links_.size());
  const auto moved_mark = [&](u32 mark) {
    u32& index = new_async_ops[mark / kWarpSize];
    if (index == 0 && mark != 0) {
      index = async_ops.size();
      async_ops.push_back(std::move(async_ops_[mark / kWarpSize]));
    }
    return index * kWarpSize + mark % kWarpSize;
  };
  for (Word& word : words_) {
    word.writer = moved_mark(word.writer);
    // No two lists share a link.
    for (u32 link = new_links[word.others] == 0 ? word.others : 0; link != 0; link = links_[link].next) {
      new_links[link] = links.size();
      const u32 next = links_[link].next == 0 ? 0 : links.size() + 1;
      links.push_back({moved_mark(links_[link].mark), next, links_[link].reduces});
    }
    word.others = new_links[word.others];
  }
  async_ops_ = std::move(async_ops);
  links_ = std::move(links);
  collect_at_ = kFirstCollection + 2 * (async_ops_.size() + links_.size());
}

}  // namespace warpsan::check
