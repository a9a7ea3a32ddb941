// The formats that a command offers, which are those that it has a writer for.
#pragma once

#include <cstdint>
#include <ostream>
#include <vector>

#include "core/enum_names.h"
#include "document/writers.h"

namespace gpubench {

enum class Format : std::uint8_t { table, json, csv, markdown, html, junit, gbench };

template <>
inline constexpr auto kEnumNames<Format> =
    names("table", "json", "csv", "markdown", "html", "junit", "gbench");

// `Subject` is what the command reports on. Its one layout gives a table, Markdown and HTML. The
// other formats are for programs, and each is offered if it has a writer.
template <typename Subject>
struct Formats {
  using Writer = void (*)(std::ostream&, const Subject&);

  Document (*lay_out)(const Subject&, Medium);
  Writer json = nullptr;
  Writer csv = nullptr;
  Writer junit = nullptr;
  Writer gbench = nullptr;

  [[nodiscard]] std::vector<Format> offered() const {
    std::vector<Format> formats{Format::table, Format::markdown, Format::html};
    for (const Format format : {Format::json, Format::csv, Format::junit, Format::gbench}) {
      if (writer_of(format) != nullptr) formats.push_back(format);
    }
    std::ranges::sort(formats);
    return formats;
  }

  void write(std::ostream& out, Format format, const Painter& paint, const Subject& subject) const {
    if (format == Format::table) {
      write_text(out, paint, lay_out(subject, Medium::text));
    } else if (format == Format::markdown) {
      write_markdown(out, lay_out(subject, Medium::markdown));
    } else if (format == Format::html) {
      write_html(out, lay_out(subject, Medium::html));
    } else if (const Writer writer = writer_of(format)) {
      writer(out, subject);
    } else {
      throw CouldNotTell("this report has no format " + in_quotes(name_of(format)));
    }
  }

 private:
  [[nodiscard]] Writer writer_of(Format format) const {
    if (format == Format::json) return json;
    if (format == Format::csv) return csv;
    return format == Format::junit ? junit : gbench;
  }
};

}  // namespace gpubench
