// Listings as people read them. Each part ends with an empty line.
#pragma once

#include <string>

#include "listing/listing.h"
#include "listing/machine_code.h"
#include "listing/sources.h"

namespace warpsan::listing {

// `origin` says where the PTX is from.
std::string as_text(const Listing& listing, std::string_view origin, Sources& sources,
                    const report::Palette& paint);

// One function that the code has.
std::string as_text(const MachineCode& code, const std::string& symbol, Sources& sources,
                    const report::Palette& paint);

// "kernel sum<float>(float*)", in a printable line.
std::string title_of(const ptx::Function& function);

}  // namespace warpsan::listing
