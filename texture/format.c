#include "texture/format.h"

#include "base/util.h"

#include <string.h>

/* clang-format off */
#define TEXEL(name, dxgi, vulkan, bytes) {name, dxgi, vulkan, 1, 1, bytes, 0, true, "rgba"}
#define MAPPED(name, dxgi, vulkan, bytes, channels) {name, dxgi, vulkan, 1, 1, bytes, 0, true, channels}
#define BC(name, dxgi, vulkan, bytes, number) {name, dxgi, vulkan, 4, 4, bytes, number, true, "rgba"}
#define UNTILED(name, dxgi, vulkan, width, height, bytes) {name, dxgi, vulkan, width, height, bytes, 0, false, "rgba"}
#define PLANAR(name, dxgi) UNTILED(name, dxgi, 0, 1, 1, 0)
#define ASTC(width, height, number) \
	UNTILED("ASTC_" #width "X" #height "_UNORM", 134 + 4 * (number), 157 + 2 * (number), width, height, 16), \
	UNTILED("ASTC_" #width "X" #height "_UNORM_SRGB", 135 + 4 * (number), 158 + 2 * (number), width, height, 16), \
	UNTILED("ASTC_" #width "X" #height "_TYPELESS", 133 + 4 * (number), 157 + 2 * (number), width, height, 16), \
	UNTILED("ASTC_" #width "X" #height "_FLOAT", 0, 1000066000 + (number), width, height, 16)
/* clang-format on */

/* Where several rows share a number, the first is the one that it means. */
static const struct dstor_format formats[] = {
	BC("BC1_UNORM", 71, 133, 8, 1),
	BC("BC1_UNORM_SRGB", 72, 134, 8, 1),
	BC("BC1_RGB_UNORM", 71, 131, 8, 1),
	BC("BC1_RGB_UNORM_SRGB", 72, 132, 8, 1),
	BC("BC2_UNORM", 74, 135, 16, 2),
	BC("BC2_UNORM_SRGB", 75, 136, 16, 2),
	BC("BC3_UNORM", 77, 137, 16, 3),
	BC("BC3_UNORM_SRGB", 78, 138, 16, 3),
	BC("BC4_UNORM", 80, 139, 8, 4),
	BC("BC4_SNORM", 81, 140, 8, 4),
	BC("BC5_UNORM", 83, 141, 16, 5),
	BC("BC5_SNORM", 84, 142, 16, 5),
	BC("BC6H_UF16", 95, 143, 16, 6),
	BC("BC6H_SF16", 96, 144, 16, 6),
	BC("BC7_UNORM", 98, 145, 16, 7),
	BC("BC7_UNORM_SRGB", 99, 146, 16, 7),

	TEXEL("R8_UNORM", 61, 9, 1),
	TEXEL("R8_SNORM", 63, 10, 1),
	TEXEL("R8_UINT", 62, 13, 1),
	TEXEL("R8_SINT", 64, 14, 1),
	TEXEL("R8_SRGB", 0, 15, 1),
	TEXEL("R4G4_UNORM_PACK8", 0, 1, 1),
	TEXEL("S8_UINT", 0, 127, 1),
	MAPPED("A8_UNORM", 65, 9, 1, "000r"),
	TEXEL("A8_UNORM_KHR", 65, 1000470001, 1),

	TEXEL("R8G8_UNORM", 49, 16, 2),
	TEXEL("R8G8_SNORM", 51, 17, 2),
	TEXEL("R8G8_UINT", 50, 20, 2),
	TEXEL("R8G8_SINT", 52, 21, 2),
	TEXEL("R8G8_SRGB", 0, 22, 2),
	TEXEL("R16_UNORM", 56, 70, 2),
	TEXEL("R16_SNORM", 58, 71, 2),
	TEXEL("R16_UINT", 57, 74, 2),
	TEXEL("R16_SINT", 59, 75, 2),
	TEXEL("R16_FLOAT", 54, 76, 2),
	TEXEL("D16_UNORM", 55, 124, 2),
	TEXEL("B5G6R5_UNORM", 85, 4, 2),
	TEXEL("B5G5R5A1_UNORM", 86, 8, 2),
	TEXEL("B4G4R4A4_UNORM", 115, 1000340000, 2),
	TEXEL("A4B4G4R4_UNORM", 191, 2, 2),
	TEXEL("B4G4R4A4_UNORM_PACK16", 0, 3, 2),
	TEXEL("B5G6R5_UNORM_PACK16", 0, 5, 2),
	TEXEL("R5G5B5A1_UNORM_PACK16", 0, 6, 2),
	TEXEL("B5G5R5A1_UNORM_PACK16", 0, 7, 2),
	TEXEL("A4B4G4R4_UNORM_PACK16", 0, 1000340001, 2),
	TEXEL("A1B5G5R5_UNORM_PACK16", 0, 1000470000, 2),

	TEXEL("R8G8B8A8_UNORM", 28, 37, 4),
	TEXEL("R8G8B8A8_SNORM", 31, 38, 4),
	TEXEL("R8G8B8A8_UINT", 30, 41, 4),
	TEXEL("R8G8B8A8_SINT", 32, 42, 4),
	TEXEL("R8G8B8A8_UNORM_SRGB", 29, 43, 4),
	TEXEL("B8G8R8A8_UNORM", 87, 44, 4),
	TEXEL("B8G8R8A8_SNORM", 0, 45, 4),
	TEXEL("B8G8R8A8_UINT", 0, 48, 4),
	TEXEL("B8G8R8A8_SINT", 0, 49, 4),
	TEXEL("B8G8R8A8_UNORM_SRGB", 91, 50, 4),
	TEXEL("A8B8G8R8_UNORM_PACK32", 28, 51, 4),
	TEXEL("A8B8G8R8_SNORM_PACK32", 31, 52, 4),
	TEXEL("A8B8G8R8_UINT_PACK32", 30, 55, 4),
	TEXEL("A8B8G8R8_SINT_PACK32", 32, 56, 4),
	TEXEL("A8B8G8R8_SRGB_PACK32", 29, 57, 4),
	TEXEL("A2R10G10B10_UNORM_PACK32", 0, 58, 4),
	TEXEL("A2R10G10B10_SNORM_PACK32", 0, 59, 4),
	TEXEL("A2R10G10B10_UINT_PACK32", 0, 62, 4),
	TEXEL("A2R10G10B10_SINT_PACK32", 0, 63, 4),
	TEXEL("R10G10B10A2_UNORM", 24, 64, 4),
	TEXEL("A2B10G10R10_SNORM_PACK32", 0, 65, 4),
	TEXEL("R10G10B10A2_UINT", 25, 68, 4),
	TEXEL("A2B10G10R10_SINT_PACK32", 0, 69, 4),
	TEXEL("R10G10B10_XR_BIAS_A2_UNORM", 89, 0, 4),
	TEXEL("R16G16_UNORM", 35, 77, 4),
	TEXEL("R16G16_SNORM", 37, 78, 4),
	TEXEL("R16G16_UINT", 36, 81, 4),
	TEXEL("R16G16_SINT", 38, 82, 4),
	TEXEL("R16G16_FLOAT", 34, 83, 4),
	TEXEL("R32_UINT", 42, 98, 4),
	TEXEL("R32_SINT", 43, 99, 4),
	TEXEL("R32_FLOAT", 41, 100, 4),
	TEXEL("R11G11B10_FLOAT", 26, 122, 4),
	TEXEL("R9G9B9E5_SHAREDEXP", 67, 123, 4),
	TEXEL("D32_FLOAT", 40, 126, 4),
	TEXEL("R24_UNORM_X8_TYPELESS", 46, 125, 4),
	/* Vulkan leaves the memory of a depth and stencil format to the driver. */
	TEXEL("R24G8_TYPELESS", 44, 0, 4),
	TEXEL("D24_UNORM_S8_UINT", 45, 0, 4),
	TEXEL("X24_TYPELESS_G8_UINT", 47, 0, 4),
	TEXEL("R32G8X24_TYPELESS", 19, 0, 8),
	TEXEL("D32_FLOAT_S8X24_UINT", 20, 0, 8),
	TEXEL("R32_FLOAT_X8X24_TYPELESS", 21, 0, 8),
	TEXEL("X32_TYPELESS_G8X24_UINT", 22, 0, 8),

	TEXEL("R16G16B16A16_UNORM", 11, 91, 8),
	TEXEL("R16G16B16A16_SNORM", 13, 92, 8),
	TEXEL("R16G16B16A16_UINT", 12, 95, 8),
	TEXEL("R16G16B16A16_SINT", 14, 96, 8),
	TEXEL("R16G16B16A16_FLOAT", 10, 97, 8),
	TEXEL("R32G32_UINT", 17, 101, 8),
	TEXEL("R32G32_SINT", 18, 102, 8),
	TEXEL("R32G32_FLOAT", 16, 103, 8),
	TEXEL("R64_UINT", 0, 110, 8),
	TEXEL("R64_SINT", 0, 111, 8),
	TEXEL("R64_FLOAT", 0, 112, 8),

	TEXEL("R32G32B32A32_UINT", 3, 107, 16),
	TEXEL("R32G32B32A32_SINT", 4, 108, 16),
	TEXEL("R32G32B32A32_FLOAT", 2, 109, 16),
	TEXEL("R64G64_UINT", 0, 113, 16),
	TEXEL("R64G64_SINT", 0, 114, 16),
	TEXEL("R64G64_FLOAT", 0, 115, 16),

	/* Vulkan has no typeless formats, so these take the commonest of their family. */
	BC("BC1_TYPELESS", 70, 133, 8, 1),
	BC("BC2_TYPELESS", 73, 135, 16, 2),
	BC("BC3_TYPELESS", 76, 137, 16, 3),
	BC("BC4_TYPELESS", 79, 139, 8, 4),
	BC("BC5_TYPELESS", 82, 141, 16, 5),
	BC("BC6H_TYPELESS", 94, 143, 16, 6),
	BC("BC7_TYPELESS", 97, 145, 16, 7),
	TEXEL("R8_TYPELESS", 60, 9, 1),
	TEXEL("R8G8_TYPELESS", 48, 16, 2),
	TEXEL("R16_TYPELESS", 53, 70, 2),
	TEXEL("R8G8B8A8_TYPELESS", 27, 37, 4),
	TEXEL("B8G8R8A8_TYPELESS", 90, 44, 4),
	TEXEL("R10G10B10A2_TYPELESS", 23, 64, 4),
	TEXEL("R16G16_TYPELESS", 33, 77, 4),
	TEXEL("R32_TYPELESS", 39, 100, 4),
	TEXEL("R16G16B16A16_TYPELESS", 9, 97, 8),
	TEXEL("R32G32_TYPELESS", 15, 103, 8),
	TEXEL("R32G32B32A32_TYPELESS", 1, 109, 16),

	/* Those that Vulkan reaches through a view's swizzle. The later ones are Direct3D 9's. */
	MAPPED("B8G8R8X8_UNORM", 88, 44, 4, "rgb1"),
	MAPPED("B8G8R8X8_UNORM_SRGB", 93, 50, 4, "rgb1"),
	MAPPED("B8G8R8X8_TYPELESS", 92, 44, 4, "rgb1"),
	MAPPED("X8B8G8R8", 28, 37, 4, "rgb1"),
	MAPPED("X1R5G5B5", 86, 8, 2, "rgb1"),
	MAPPED("X4R4G4B4", 115, 1000340000, 2, "rgb1"),
	MAPPED("L8", 61, 9, 1, "rrr1"),
	MAPPED("L16", 56, 70, 2, "rrr1"),
	MAPPED("A8L8", 49, 16, 2, "rrrg"),
	MAPPED("A4L4", 0, 1, 1, "gggr"),
	{"RXGB", 77, 137, 4, 4, 16, 3, true, "agb1"},

	UNTILED("R8G8B8_UNORM", 0, 23, 1, 1, 3),
	UNTILED("R8G8B8_SNORM", 0, 24, 1, 1, 3),
	UNTILED("R8G8B8_UINT", 0, 27, 1, 1, 3),
	UNTILED("R8G8B8_SINT", 0, 28, 1, 1, 3),
	UNTILED("R8G8B8_SRGB", 0, 29, 1, 1, 3),
	UNTILED("B8G8R8_UNORM", 0, 30, 1, 1, 3),
	UNTILED("B8G8R8_SNORM", 0, 31, 1, 1, 3),
	UNTILED("B8G8R8_UINT", 0, 34, 1, 1, 3),
	UNTILED("B8G8R8_SINT", 0, 35, 1, 1, 3),
	UNTILED("B8G8R8_SRGB", 0, 36, 1, 1, 3),
	UNTILED("R16G16B16_UNORM", 0, 84, 1, 1, 6),
	UNTILED("R16G16B16_SNORM", 0, 85, 1, 1, 6),
	UNTILED("R16G16B16_UINT", 0, 88, 1, 1, 6),
	UNTILED("R16G16B16_SINT", 0, 89, 1, 1, 6),
	UNTILED("R16G16B16_FLOAT", 0, 90, 1, 1, 6),
	UNTILED("R32G32B32_UINT", 7, 104, 1, 1, 12),
	UNTILED("R32G32B32_SINT", 8, 105, 1, 1, 12),
	UNTILED("R32G32B32_FLOAT", 6, 106, 1, 1, 12),
	UNTILED("R32G32B32_TYPELESS", 5, 106, 1, 1, 12),

	UNTILED("R1_UNORM", 66, 0, 8, 1, 1),
	UNTILED("R8G8_B8G8_UNORM", 68, 0, 2, 1, 4),
	UNTILED("G8R8_G8B8_UNORM", 69, 0, 2, 1, 4),
	UNTILED("AYUV", 100, 0, 1, 1, 4),
	UNTILED("Y410", 101, 0, 1, 1, 4),
	UNTILED("Y416", 102, 0, 1, 1, 8),
	UNTILED("YUY2", 107, 1000156000, 2, 1, 4),
	UNTILED("UYVY", 0, 1000156001, 2, 1, 4),
	UNTILED("Y210", 108, 1000156010, 2, 1, 8),
	UNTILED("Y216", 109, 1000156027, 2, 1, 8),
	UNTILED("AI44", 111, 0, 1, 1, 1),
	UNTILED("IA44", 112, 0, 1, 1, 1),
	UNTILED("P8", 113, 0, 1, 1, 1),
	UNTILED("A8P8", 114, 0, 1, 1, 2),
	PLANAR("NV12", 103),
	PLANAR("P010", 104),
	PLANAR("P016", 105),
	PLANAR("420_OPAQUE", 106),
	PLANAR("NV11", 110),
	PLANAR("P208", 130),
	PLANAR("V208", 131),
	PLANAR("V408", 132),

	UNTILED("ETC2_R8G8B8_UNORM", 0, 147, 4, 4, 8),
	UNTILED("ETC2_R8G8B8_SRGB", 0, 148, 4, 4, 8),
	UNTILED("ETC2_R8G8B8A1_UNORM", 0, 149, 4, 4, 8),
	UNTILED("ETC2_R8G8B8A1_SRGB", 0, 150, 4, 4, 8),
	UNTILED("ETC2_R8G8B8A8_UNORM", 0, 151, 4, 4, 16),
	UNTILED("ETC2_R8G8B8A8_SRGB", 0, 152, 4, 4, 16),
	UNTILED("EAC_R11_UNORM", 0, 153, 4, 4, 8),
	UNTILED("EAC_R11_SNORM", 0, 154, 4, 4, 8),
	UNTILED("EAC_R11G11_UNORM", 0, 155, 4, 4, 16),
	UNTILED("EAC_R11G11_SNORM", 0, 156, 4, 4, 16),
	ASTC(4, 4, 0),
	ASTC(5, 4, 1),
	ASTC(5, 5, 2),
	ASTC(6, 5, 3),
	ASTC(6, 6, 4),
	ASTC(8, 5, 5),
	ASTC(8, 6, 6),
	ASTC(8, 8, 7),
	ASTC(10, 5, 8),
	ASTC(10, 6, 9),
	ASTC(10, 8, 10),
	ASTC(10, 10, 11),
	ASTC(12, 10, 12),
	ASTC(12, 12, 13),
};

const struct dstor_format *dstor_format_at(unsigned index)
{
	return index < DSTOR_COUNT_OF(formats) ? &formats[index] : NULL;
}

const struct dstor_format *dstor_format_by_dxgi(uint32_t dxgi)
{
	for (size_t i = 0; dxgi && i < DSTOR_COUNT_OF(formats); i++)
		if (formats[i].dxgi == dxgi)
			return &formats[i];
	return NULL;
}

const struct dstor_format *dstor_format_by_vulkan(uint32_t vulkan)
{
	for (size_t i = 0; vulkan && i < DSTOR_COUNT_OF(formats); i++)
		if (formats[i].vulkan == vulkan)
			return &formats[i];
	return NULL;
}

const struct dstor_format *dstor_format_by_name(const char *name)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(formats); i++)
		if (strcmp(formats[i].name, name) == 0)
			return &formats[i];
	return NULL;
}

const struct dstor_format *dstor_format_find(uint32_t dxgi, uint32_t vulkan, const char *channels)
{
	for (size_t i = 0; i < DSTOR_COUNT_OF(formats); i++)
		if (formats[i].dxgi == dxgi && formats[i].vulkan == vulkan &&
		    memcmp(formats[i].channels, channels, 4) == 0)
			return &formats[i];
	return NULL;
}
