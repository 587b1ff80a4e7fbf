/*
 * The modes of each BC format, whose layouts are those of the Khronos Data Format Specification. They are in
 * a header so that the compiler can turn each layout into shifts.
 */
#pragma once

#include "codec/bcpack/modes.h"

/* clang-format off */
enum {
	G0, R0, B0, A0, G1, R1, B1, A1, G2, R2, B2, A2, G3, R3, B3, A3, G4, R4, B4, A4, G5, R5, B5, A5,
	SHAPE, PARITY,
};

static const struct dstor_bc_mode dstor_bc1_mode = {
	.subsets = 1, .bits = {6, 5, 5}, .index_bits = {2}, .parity = DSTOR_BC_PARITY_ORDER,
	.layout = {{B0, 0, 5}, {G0, 0, 6}, {R0, 0, 5}, {B1, 0, 5}, {G1, 0, 6}, {R1, 0, 5}},
};

static const struct dstor_bc_mode dstor_bc2_alpha_mode = {.subsets = 1, .index_bits = {4}};

static const struct dstor_bc_mode dstor_bc4_mode = {
	.subsets = 1, .bits = {8}, .index_bits = {3}, .parity = DSTOR_BC_PARITY_ORDER,
	.layout = {{G0, 0, 8}, {G1, 0, 8}},
};

#define BC6H(number, count, width) \
	.prefix = (number), .prefix_bits = (number) < 2 ? 2 : 5, .subsets = (count), \
	.bits = {width, width, width}, .index_bits = {(count) == 2 ? 3 : 4}, .shape_bits = (count) == 2 ? 5 : 0

static const struct dstor_bc_mode dstor_bc6h_modes[14] = {
	{BC6H(0, 2, 10), .deltas = true, .family = 0, .layout = {
		{G2, 4, 1}, {B2, 4, 1}, {B3, 4, 1}, {R0, 0, 10}, {G0, 0, 10}, {B0, 0, 10}, {R1, 0, 5},
		{G3, 4, 1}, {G2, 0, 4}, {G1, 0, 5}, {B3, 0, 1}, {G3, 0, 4}, {B1, 0, 5}, {B3, 1, 1}, {B2, 0, 4},
		{R2, 0, 5}, {B3, 2, 1}, {R3, 0, 5}, {B3, 3, 1}, {SHAPE, 0, 5}}},
	{BC6H(1, 2, 7), .deltas = true, .family = 1, .layout = {
		{G2, 5, 1}, {G3, 4, 1}, {G3, 5, 1}, {R0, 0, 7}, {B3, 0, 1}, {B3, 1, 1}, {B2, 4, 1}, {G0, 0, 7},
		{B2, 5, 1}, {B3, 2, 1}, {G2, 4, 1}, {B0, 0, 7}, {B3, 3, 1}, {B3, 5, 1}, {B3, 4, 1}, {R1, 0, 6},
		{G2, 0, 4}, {G1, 0, 6}, {G3, 0, 4}, {B1, 0, 6}, {B2, 0, 4}, {R2, 0, 6}, {R3, 0, 6},
		{SHAPE, 0, 5}}},
	{BC6H(2, 2, 11), .deltas = true, .family = 0, .layout = {
		{R0, 0, 10}, {G0, 0, 10}, {B0, 0, 10}, {R1, 0, 5}, {R0, 10, 1}, {G2, 0, 4}, {G1, 0, 4},
		{G0, 10, 1}, {B3, 0, 1}, {G3, 0, 4}, {B1, 0, 4}, {B0, 10, 1}, {B3, 1, 1}, {B2, 0, 4},
		{R2, 0, 5}, {B3, 2, 1}, {R3, 0, 5}, {B3, 3, 1}, {SHAPE, 0, 5}}},
	{BC6H(6, 2, 11), .deltas = true, .family = 0, .layout = {
		{R0, 0, 10}, {G0, 0, 10}, {B0, 0, 10}, {R1, 0, 4}, {R0, 10, 1}, {G3, 4, 1}, {G2, 0, 4},
		{G1, 0, 5}, {G0, 10, 1}, {G3, 0, 4}, {B1, 0, 4}, {B0, 10, 1}, {B3, 1, 1}, {B2, 0, 4},
		{R2, 0, 4}, {B3, 0, 1}, {B3, 2, 1}, {R3, 0, 4}, {G2, 4, 1}, {B3, 3, 1}, {SHAPE, 0, 5}}},
	{BC6H(10, 2, 11), .deltas = true, .family = 0, .layout = {
		{R0, 0, 10}, {G0, 0, 10}, {B0, 0, 10}, {R1, 0, 4}, {R0, 10, 1}, {B2, 4, 1}, {G2, 0, 4},
		{G1, 0, 4}, {G0, 10, 1}, {B3, 0, 1}, {G3, 0, 4}, {B1, 0, 5}, {B0, 10, 1}, {B2, 0, 4},
		{R2, 0, 4}, {B3, 1, 1}, {B3, 2, 1}, {R3, 0, 4}, {B3, 4, 1}, {B3, 3, 1}, {SHAPE, 0, 5}}},
	{BC6H(14, 2, 9), .deltas = true, .family = 1, .layout = {
		{R0, 0, 9}, {B2, 4, 1}, {G0, 0, 9}, {G2, 4, 1}, {B0, 0, 9}, {B3, 4, 1}, {R1, 0, 5}, {G3, 4, 1},
		{G2, 0, 4}, {G1, 0, 5}, {B3, 0, 1}, {G3, 0, 4}, {B1, 0, 5}, {B3, 1, 1}, {B2, 0, 4}, {R2, 0, 5},
		{B3, 2, 1}, {R3, 0, 5}, {B3, 3, 1}, {SHAPE, 0, 5}}},
	{BC6H(18, 2, 8), .deltas = true, .family = 1, .layout = {
		{R0, 0, 8}, {G3, 4, 1}, {B2, 4, 1}, {G0, 0, 8}, {B3, 2, 1}, {G2, 4, 1}, {B0, 0, 8}, {B3, 3, 1},
		{B3, 4, 1}, {R1, 0, 6}, {G2, 0, 4}, {G1, 0, 5}, {B3, 0, 1}, {G3, 0, 4}, {B1, 0, 5}, {B3, 1, 1},
		{B2, 0, 4}, {R2, 0, 6}, {R3, 0, 6}, {SHAPE, 0, 5}}},
	{BC6H(22, 2, 8), .deltas = true, .family = 1, .layout = {
		{R0, 0, 8}, {B3, 0, 1}, {B2, 4, 1}, {G0, 0, 8}, {G2, 5, 1}, {G2, 4, 1}, {B0, 0, 8}, {G3, 5, 1},
		{B3, 4, 1}, {R1, 0, 5}, {G3, 4, 1}, {G2, 0, 4}, {G1, 0, 6}, {G3, 0, 4}, {B1, 0, 5}, {B3, 1, 1},
		{B2, 0, 4}, {R2, 0, 5}, {B3, 2, 1}, {R3, 0, 5}, {B3, 3, 1}, {SHAPE, 0, 5}}},
	{BC6H(26, 2, 8), .deltas = true, .family = 1, .layout = {
		{R0, 0, 8}, {B3, 1, 1}, {B2, 4, 1}, {G0, 0, 8}, {B2, 5, 1}, {G2, 4, 1}, {B0, 0, 8}, {B3, 5, 1},
		{B3, 4, 1}, {R1, 0, 5}, {G3, 4, 1}, {G2, 0, 4}, {G1, 0, 5}, {B3, 0, 1}, {G3, 0, 4}, {B1, 0, 6},
		{B2, 0, 4}, {R2, 0, 5}, {B3, 2, 1}, {R3, 0, 5}, {B3, 3, 1}, {SHAPE, 0, 5}}},
	{BC6H(30, 2, 6), .family = 1, .layout = {
		{R0, 0, 6}, {G3, 4, 1}, {B3, 0, 1}, {B3, 1, 1}, {B2, 4, 1}, {G0, 0, 6}, {G2, 5, 1}, {B2, 5, 1},
		{B3, 2, 1}, {G2, 4, 1}, {B0, 0, 6}, {G3, 5, 1}, {B3, 3, 1}, {B3, 5, 1}, {B3, 4, 1}, {R1, 0, 6},
		{G2, 0, 4}, {G1, 0, 6}, {G3, 0, 4}, {B1, 0, 6}, {B2, 0, 4}, {R2, 0, 6}, {R3, 0, 6},
		{SHAPE, 0, 5}}},
	{BC6H(3, 1, 10), .family = 2, .layout = {
		{R0, 0, 10}, {G0, 0, 10}, {B0, 0, 10}, {R1, 0, 10}, {G1, 0, 10}, {B1, 0, 10}}},
	{BC6H(7, 1, 11), .deltas = true, .family = 3, .layout = {
		{R0, 0, 10}, {G0, 0, 10}, {B0, 0, 10}, {R1, 0, 9}, {R0, 10, 1}, {G1, 0, 9}, {G0, 10, 1},
		{B1, 0, 9}, {B0, 10, 1}}},
	{BC6H(11, 1, 12), .deltas = true, .family = 3, .layout = {
		{R0, 0, 10}, {G0, 0, 10}, {B0, 0, 10}, {R1, 0, 8}, {R0, 11, 1}, {R0, 10, 1}, {G1, 0, 8},
		{G0, 11, 1}, {G0, 10, 1}, {B1, 0, 8}, {B0, 11, 1}, {B0, 10, 1}}},
	{BC6H(15, 1, 16), .deltas = true, .family = 3, .layout = {
		{R0, 0, 10}, {G0, 0, 10}, {B0, 0, 10}, {R1, 0, 4}, {R0, 15, 1}, {R0, 14, 1}, {R0, 13, 1},
		{R0, 12, 1}, {R0, 11, 1}, {R0, 10, 1}, {G1, 0, 4}, {G0, 15, 1}, {G0, 14, 1}, {G0, 13, 1},
		{G0, 12, 1}, {G0, 11, 1}, {G0, 10, 1}, {B1, 0, 4}, {B0, 15, 1}, {B0, 14, 1}, {B0, 13, 1},
		{B0, 12, 1}, {B0, 11, 1}, {B0, 10, 1}}},
};

#define BC7(number, count, colour, alpha) \
	.prefix = 1 << (number), .prefix_bits = (number) + 1, .subsets = (count), \
	.bits = {colour, colour, colour, alpha}
#define TWO(channel, bits) {channel##0, 0, bits}, {channel##1, 0, bits}
#define FOUR(channel, bits) TWO(channel, bits), {channel##2, 0, bits}, {channel##3, 0, bits}
#define SIX(channel, bits) FOUR(channel, bits), {channel##4, 0, bits}, {channel##5, 0, bits}

static const struct dstor_bc_mode dstor_bc7_modes[8] = {
	{BC7(0, 3, 4, 0), .index_bits = {3}, .shape_bits = 4, .parity = DSTOR_BC_PARITY_EACH,
	 .family = 3, .shape_family = 2, .parity_family = 3,
	 .layout = {{SHAPE, 0, 4}, SIX(R, 4), SIX(G, 4), SIX(B, 4), {PARITY, 0, 6}}},
	{BC7(1, 2, 6, 0), .index_bits = {3}, .shape_bits = 6, .parity = DSTOR_BC_PARITY_SHARED,
	 .family = 2, .parity_family = 1,
	 .layout = {{SHAPE, 0, 6}, FOUR(R, 6), FOUR(G, 6), FOUR(B, 6), {PARITY, 0, 1}, {PARITY, 2, 1}}},
	{BC7(2, 3, 5, 0), .index_bits = {2}, .shape_bits = 6, .family = 3, .shape_family = 1,
	 .layout = {{SHAPE, 0, 6}, SIX(R, 5), SIX(G, 5), SIX(B, 5)}},
	{BC7(3, 2, 7, 0), .index_bits = {2}, .shape_bits = 6, .parity = DSTOR_BC_PARITY_EACH,
	 .family = 1, .parity_family = 2,
	 .layout = {{SHAPE, 0, 6}, FOUR(R, 7), FOUR(G, 7), FOUR(B, 7), {PARITY, 0, 4}}},
	{BC7(4, 1, 5, 6), .index_bits = {2, 3}, .shape_bits = 3, .family = 3, .shape_family = 3,
	 .layout = {{SHAPE, 0, 3}, TWO(R, 5), TWO(G, 5), TWO(B, 5), TWO(A, 6)}},
	{BC7(5, 1, 7, 8), .index_bits = {2, 2}, .shape_bits = 2, .family = 1, .shape_family = 3,
	 .layout = {{SHAPE, 0, 2}, TWO(R, 7), TWO(G, 7), TWO(B, 7), TWO(A, 8)}},
	{BC7(6, 1, 7, 7), .index_bits = {4}, .parity = DSTOR_BC_PARITY_EACH,
	 .layout = {TWO(R, 7), TWO(G, 7), TWO(B, 7), TWO(A, 7), {PARITY, 0, 2}}},
	{BC7(7, 2, 5, 5), .index_bits = {2}, .shape_bits = 6, .parity = DSTOR_BC_PARITY_EACH,
	 .family = 2, .parity_family = 3,
	 .layout = {{SHAPE, 0, 6}, FOUR(R, 5), FOUR(G, 5), FOUR(B, 5), FOUR(A, 5), {PARITY, 0, 4}}},
};
/* clang-format on */
