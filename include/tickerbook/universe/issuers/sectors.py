"""A sector for each of the SEC's industry codes. The eleven are the usual ones, but this table is our own."""

from bisect import bisect_right

COMMUNICATION, DISCRETIONARY, STAPLES = "Communication Services", "Consumer Discretionary", "Consumer Staples"
ENERGY, FINANCIALS, HEALTH, INDUSTRIALS = "Energy", "Financials", "Health Care", "Industrials"
MATERIALS, PROPERTY, TECHNOLOGY, UTILITIES = "Materials", "Real Estate", "Information Technology", "Utilities"

# Each sector holds from its code up to the next line's.
_FROM_CODE = {
    100: STAPLES,  # Farms.
    800: MATERIALS,  # Forests.
    900: STAPLES,  # Fishing.
    1000: MATERIALS,  # Metal mines.
    1200: ENERGY,  # Coal, oil and gas.
    1400: MATERIALS,  # Quarries.
    1500: DISCRETIONARY,  # Home builders.
    1540: INDUSTRIALS,  # Other construction.
    2000: STAPLES,  # Food, drink and tobacco.
    2200: DISCRETIONARY,  # Textiles and clothes.
    2400: MATERIALS,  # Wood.
    2450: DISCRETIONARY,  # Mobile homes and furniture.
    2520: INDUSTRIALS,  # Office furniture.
    2600: MATERIALS,  # Paper.
    2700: COMMUNICATION,  # Publishers.
    2750: INDUSTRIALS,  # Printers.
    2800: MATERIALS,  # Chemicals.
    2830: HEALTH,  # Drugs.
    2840: STAPLES,  # Soap and cosmetics.
    2850: MATERIALS,  # Paint and other chemicals.
    2900: ENERGY,  # Refiners.
    3000: DISCRETIONARY,  # Tyres and footwear.
    3050: MATERIALS,  # Plastics.
    3100: DISCRETIONARY,  # Leather.
    3200: MATERIALS,  # Glass, stone, metals and cans.
    3420: INDUSTRIALS,  # Metal goods and machinery.
    3533: ENERGY,  # Oil field machinery.
    3534: INDUSTRIALS,
    3559: TECHNOLOGY,  # Special machinery, which is mostly for making chips.
    3560: INDUSTRIALS,
    3570: TECHNOLOGY,  # Computers.
    3580: INDUSTRIALS,  # Electrical equipment.
    3630: DISCRETIONARY,  # Appliances.
    3640: INDUSTRIALS,  # Lighting.
    3650: DISCRETIONARY,  # Audio and video.
    3660: TECHNOLOGY,  # Communications equipment and chips.
    3690: INDUSTRIALS,  # Batteries.
    3710: DISCRETIONARY,  # Cars.
    3720: INDUSTRIALS,  # Aircraft, ships and trains.
    3750: DISCRETIONARY,  # Motorcycles.
    3760: INDUSTRIALS,  # Missiles and navigation.
    3820: TECHNOLOGY,  # Instruments.
    3826: HEALTH,  # Laboratory instruments.
    3827: TECHNOLOGY,
    3840: HEALTH,  # Medical devices.
    3860: DISCRETIONARY,  # Cameras, jewellery and toys.
    3950: INDUSTRIALS,  # Other goods, and transport.
    4600: ENERGY,  # Pipelines.
    4700: INDUSTRIALS,  # Transport services.
    4800: COMMUNICATION,
    4900: UTILITIES,
    4922: ENERGY,  # Gas pipelines.
    4923: UTILITIES,
    4950: INDUSTRIALS,  # Waste.
    4960: UTILITIES,
    5000: INDUSTRIALS,  # Wholesalers.
    5045: TECHNOLOGY,
    5047: HEALTH,
    5050: INDUSTRIALS,
    5065: TECHNOLOGY,
    5070: INDUSTRIALS,
    5120: HEALTH,
    5130: DISCRETIONARY,
    5140: STAPLES,
    5160: MATERIALS,
    5170: ENERGY,
    5180: STAPLES,
    5200: DISCRETIONARY,  # Retailers.
    5330: STAPLES,  # Discount stores and grocers.
    5500: DISCRETIONARY,
    5910: STAPLES,  # Drug stores.
    5930: DISCRETIONARY,
    6000: FINANCIALS,
    6324: HEALTH,  # Health plans.
    6325: FINANCIALS,
    6500: PROPERTY,
    6700: FINANCIALS,
    6770: None,  # Blank checks.
    6792: ENERGY,  # Oil royalties.
    6794: INDUSTRIALS,  # Patent owners.
    6795: MATERIALS,  # Mineral royalties.
    6798: PROPERTY,  # REITs.
    6799: FINANCIALS,
    7000: DISCRETIONARY,  # Hotels and personal services.
    7310: COMMUNICATION,  # Advertising.
    7320: INDUSTRIALS,  # Business services.
    7370: TECHNOLOGY,  # Software and data.
    7380: INDUSTRIALS,
    7500: DISCRETIONARY,  # Car hire and repairs.
    7800: COMMUNICATION,  # Films.
    7900: DISCRETIONARY,  # Leisure.
    8000: HEALTH,
    8100: INDUSTRIALS,  # Legal services.
    8200: DISCRETIONARY,  # Schools.
    8700: INDUSTRIALS,  # Engineers and consultants.
    8731: HEALTH,  # Research, which is mostly biological.
    8732: INDUSTRIALS,
    8880: None,  # Depositary banks, governments and shells.
}
_CODES = sorted(_FROM_CODE)


def sector_of(sic: str | None) -> str | None:
    place = bisect_right(_CODES, int(sic)) if sic and sic.isdecimal() else 0
    return _FROM_CODE[_CODES[place - 1]] if place else None
