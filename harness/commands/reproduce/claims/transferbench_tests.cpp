// Reads the tests that TransferBench runs from a configuration file.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "commands/reproduce/claims/transferbench.h"

namespace gpubench::claims {
namespace {

using ListedTransfer = TransferTests::Transfer;

std::optional<ListedTransfer> transfer_from(const Line& line) {
  static const Pattern usual(
      R"(Transfer \d+ ?[|,] ?(\S+) GB/s ?[|,] ?\S+ ms ?[|,] ?(\d+) bytes ?[|,] ?(\S*) ?-> (\S+) ->(?: ([^ ,|]+))?)");
  // Up to version 1.10.
  static const Pattern older(
      R"(Transfer \d+: (\S+) -> \[(.PU) (\d+:\d+)\] -> (\S+) \| (\S+) GB/s \| \S+ ms \| (\d+) bytes)");
  ListedTransfer transfer{.line = line.number};
  std::optional<Figure> rate;
  if (const auto parts = usual.match(line.text)) {
    rate = figure_from(parts[1]);
    transfer.bytes = whole_number(parts[2], kMostBufferBytes).value_or(0);
    transfer.from = parts[3];
    transfer.executor = parts[4];
    transfer.to = parts[5];
  } else if (const auto old = older.match(line.text)) {
    rate = figure_from(old[5]);
    transfer.bytes = whole_number(old[6], kMostBufferBytes).value_or(0);
    transfer.from = old[1];
    transfer.executor = old[2] + old[3];
    transfer.to = old[4];
  }
  if (!rate) return std::nullopt;
  transfer.rate = *rate;
  return transfer;
}

// C is pinned host memory and G a GPU's. B and F are their fine-grained kinds.
std::optional<Endpoint> memory_from(const std::string& word) {
  if (word.empty() || !contains("CGBF", word.substr(0, 1))) return std::nullopt;
  return place_from(word[0] == 'G' || word[0] == 'F' ? "GPU" : "CPU", word.substr(1));
}

// Why the transfers of the test that ran beside this one cannot be rerun. Empty if they can.
std::string describe_company(const TransferTests::Test& test, const ListedTransfer& transfer,
                             Copy& copy, Claim& claim) {
  std::int64_t listed = 0;
  for (const ListedTransfer& each : test.transfers) listed += each.bytes;
  if (!test.total_bytes) {
    claim.assumed.emplace_back("that no more transfers ran at once, as the test's end is cut off");
  } else if (listed != *test.total_bytes) {
    return "its test had more transfers than the report shows";
  }
  if (test.transfers.size() == 1) return "";
  const auto is_reverse = [&](const ListedTransfer& other) {
    return other.from == transfer.to && other.to == transfer.from && other.from != other.to &&
           other.bytes == transfer.bytes && other.executor[0] == transfer.executor[0];
  };
  if (test.transfers.size() > 2 || std::ranges::none_of(test.transfers, is_reverse)) {
    return fmt::format("it is one of {} transfers that ran at once, in a mix that gpubench lacks",
                       test.transfers.size());
  }
  copy.traffic = Traffic::against_reverse;
  return "";
}

Claim claim_of_transfer(const TransferRun& run, const TransferTests::Test& test,
                        const ListedTransfer& transfer) {
  static const Pattern executor(R"(([CGD])(?:PU|MA)?(\d+)(?:\.[\d*]+)?:(\d+)$)");
  Claim claim{.line = transfer.line};
  const auto from = memory_from(transfer.from);
  const auto to = memory_from(transfer.to);
  const auto by = executor.match(transfer.executor);
  if (!from || !to || !by || transfer.bytes == 0) {
    claim.label = fmt::format("{} to {}", printable(transfer.from), printable(transfer.to));
    claim.why_not_rerun =
        transfer.executor.starts_with('R')
            ? "it is of several nodes, and gpubench measures within one"
            : "it is no copy from one buffer to one other, in pinned or GPU memory";
    return claim;
  }
  const Endpoint worker{by[1] != "C", index_from(by[2])};
  Copy copy{.from = *from,
            .to = *to,
            .bytes = transfer.bytes,
            .engine = by[1] == "D" ? Engine::copy : Engine::kernel,
            .receiver_reads = worker != *from};
  claim.label = fmt::format("{}, {}", copy.label(), size_phrase(transfer.bytes));
  Timing timing = describe_transfers(run, transfer.bytes, claim);
  if ((transfer.from + transfer.to).find_first_of("BF") != std::string::npos)
    claim.differences.emplace_back(kUnusualMemory);
  rule_out(claim, describe_company(test, transfer, copy, claim));
  if (worker != *from && worker != *to) rule_out(claim, "a third device made the copy");
  if (!worker.is_gpu && *from != *to)
    rule_out(claim, "CPU threads made the copy to or from other memory than their own node's");
  const std::int64_t units = whole_number(by[3], kMostRepeats).value_or(1);
  if (!worker.is_gpu) {
    timing.timer = "host";
    claim.differences.emplace_back("the CPU's copy loop is gpubench's");
  } else if (copy.engine == Engine::kernel) {
    claim.differences.push_back(fmt::format(
        "the copy kernel is gpubench's, on every compute unit where the tool used {}", units));
  }
  Recipe& recipe = claim.recipes.emplace_back(copy.recipe(timing));
  if (!worker.is_gpu) recipe.params["threads"] = std::to_string(units);
  return claim;
}

}  // namespace

bool TransferTests::read(const Line& line) {
  static const Pattern title(R"((Test \d+):)");
  static const Pattern total(R"(Aggregate (?:Bandwidth )?\(CPU\b.* ms ?[|,] ?(\d+) bytes)");
  if (const auto name = title.match(line.text)) {
    next_name_ = name[1];
    return false;  // Other programs print such lines too.
  }
  const bool is_open = !tests_.empty() && !tests_.back().total_bytes && next_name_.empty();
  if (std::optional<Transfer> transfer = transfer_from(line)) {
    if (!is_open) tests_.push_back({.name = std::exchange(next_name_, "")});
    tests_.back().transfers.push_back(std::move(*transfer));
    return true;
  }
  const auto bytes = total.match(line.text);
  if (bytes && is_open) tests_.back().total_bytes = whole_number(bytes[1], kMostBufferBytes);
  return static_cast<bool>(bytes);
}

void TransferTests::add_claims(const TransferRun& run, Collector& out) const {
  if (empty()) return;
  out.start_table("transfers");
  for (const Test& test : tests_) {
    for (const Transfer& transfer : test.transfers) {
      Claim claim = claim_of_transfer(run, test, transfer);
      claim.label = joined({test.name, claim.label}, ": ");
      out.add(std::move(claim), transfer.rate, gigabytes_per_second());
    }
  }
}

}  // namespace gpubench::claims
