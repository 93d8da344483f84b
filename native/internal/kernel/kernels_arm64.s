// These are written by hand, as avo has no arm64. Each works on whole 64-row words, unless it says otherwise.

#include "textflag.h"

// Go's assembler lacks these instructions. They take the numbers of registers, and set d from n and m.
#define ENCODE(bits, n, m, d) WORD $(bits | (m)<<16 | (n)<<5 | (d))
#define FCMGE_S4(n, m, d) ENCODE(0x6e20e400, n, m, d) // n >= m
#define FCMGE_D2(n, m, d) ENCODE(0x6e60e400, n, m, d)
#define CMHS_S4(n, m, d)  ENCODE(0x6ea03c00, n, m, d) // n >= m, unsigned
#define CMHS_D2(n, m, d)  ENCODE(0x6ee03c00, n, m, d)
#define USHL_S4(n, m, d)  ENCODE(0x6ea04400, n, m, d) // n << m, or right if m is negative

// FILL_MASK is the body of a function whose first parameters are dst and the values.
// JUDGE16(out) must judge the next 16 values at R2, and give each a byte of ones or zeros.
#define FILL_MASK(JUDGE16) \
	MOVD  $0x8040201008040201, R3   \
	VDUP  R3, V31.D2                \
	CBZ   R1, done                  \
word:                               \
	JUDGE16(V16)                    \
	JUDGE16(V17)                    \
	JUDGE16(V18)                    \
	JUDGE16(V19)                    \
	VAND  V31.B16, V16.B16, V16.B16 \
	VAND  V31.B16, V17.B16, V17.B16 \
	VAND  V31.B16, V18.B16, V18.B16 \
	VAND  V31.B16, V19.B16, V19.B16 \
	VADDP V17.B16, V16.B16, V16.B16 \
	VADDP V19.B16, V18.B16, V18.B16 \
	VADDP V18.B16, V16.B16, V16.B16 \
	VADDP V16.B16, V16.B16, V16.B16 \
	FMOVD.P F16, 8(R0)              \
	SUB   $1, R1                    \
	CBNZ  R1, word                  \
done:                               \
	RET

// NARROW keeps every fourth byte of V0 to V3, which TEST4 has turned from values into verdicts.
#define NARROW(TEST4, out) \
	VLD1.P 64(R2), [V0.B16, V1.B16, V2.B16, V3.B16] \
	TEST4                                           \
	VUZP1  V1.H8, V0.H8, V0.H8                      \
	VUZP1  V3.H8, V2.H8, V2.H8                      \
	VUZP1  V2.B16, V0.B16, out.B16

// NARROW_TWICE is NARROW for 64-bit values.
#define NARROW_TWICE(TEST4, out) \
	NARROW(TEST4, V8) \
	NARROW(TEST4, V9) \
	VUZP1 V9.B16, V8.B16, out.B16

// WITHIN4 takes low in V29 and span in V30.
#define WITHIN4(T, CMHS) \
	VSUB V29.T, V0.T, V0.T \
	VSUB V29.T, V1.T, V1.T \
	VSUB V29.T, V2.T, V2.T \
	VSUB V29.T, V3.T, V3.T \
	CMHS(30, 0, 0)         \
	CMHS(30, 1, 1)         \
	CMHS(30, 2, 2)         \
	CMHS(30, 3, 3)

// BETWEEN4 takes low in V29 and high in V30.
#define BETWEEN4(FCMGE) \
	FCMGE(0, 29, 4)             \
	FCMGE(1, 29, 5)             \
	FCMGE(2, 29, 6)             \
	FCMGE(3, 29, 7)             \
	FCMGE(30, 0, 0)             \
	FCMGE(30, 1, 1)             \
	FCMGE(30, 2, 2)             \
	FCMGE(30, 3, 3)             \
	VAND V4.B16, V0.B16, V0.B16 \
	VAND V5.B16, V1.B16, V1.B16 \
	VAND V6.B16, V2.B16, V2.B16 \
	VAND V7.B16, V3.B16, V3.B16

#define WITHIN4_32  WITHIN4(S4, CMHS_S4)
#define WITHIN4_64  WITHIN4(D2, CMHS_D2)
#define BETWEEN4_32 BETWEEN4(FCMGE_S4)
#define BETWEEN4_64 BETWEEN4(FCMGE_D2)

#define WITHIN16_32(out)  NARROW(WITHIN4_32, out)
#define WITHIN16_64(out)  NARROW_TWICE(WITHIN4_64, out)
#define BETWEEN16_32(out) NARROW(BETWEEN4_32, out)
#define BETWEEN16_64(out) NARROW_TWICE(BETWEEN4_64, out)

#define MATCH16(out) \
	VLD1.P 16(R2), [V0.B16]        \
	VCMEQ  V29.B16, V0.B16, V1.B16 \
	VCMEQ  V30.B16, V0.B16, V0.B16 \
	VORR   V1.B16, V0.B16, out.B16

// func within32NEON(dst []uint64, values []uint32, low, span uint32)
TEXT ·within32NEON(SB), NOSPLIT, $0-56
	MOVD  dst_base+0(FP), R0
	MOVD  dst_len+8(FP), R1
	MOVD  values_base+24(FP), R2
	MOVWU low+48(FP), R3
	MOVWU span+52(FP), R4
	VDUP  R3, V29.S4
	VDUP  R4, V30.S4
	FILL_MASK(WITHIN16_32)

// func within64NEON(dst, values []uint64, low, span uint64)
TEXT ·within64NEON(SB), NOSPLIT, $0-64
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD values_base+24(FP), R2
	MOVD low+48(FP), R3
	MOVD span+56(FP), R4
	VDUP R3, V29.D2
	VDUP R4, V30.D2
	FILL_MASK(WITHIN16_64)

// func between32NEON(dst []uint64, values []float32, low, high float32)
TEXT ·between32NEON(SB), NOSPLIT, $0-56
	MOVD  dst_base+0(FP), R0
	MOVD  dst_len+8(FP), R1
	MOVD  values_base+24(FP), R2
	MOVWU low+48(FP), R3
	MOVWU high+52(FP), R4
	VDUP  R3, V29.S4
	VDUP  R4, V30.S4
	FILL_MASK(BETWEEN16_32)

// func between64NEON(dst []uint64, values []float64, low, high float64)
TEXT ·between64NEON(SB), NOSPLIT, $0-64
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD values_base+24(FP), R2
	MOVD low+48(FP), R3
	MOVD high+56(FP), R4
	VDUP R3, V29.D2
	VDUP R4, V30.D2
	FILL_MASK(BETWEEN16_64)

// func matchNEON(dst []uint64, text []byte, a, b byte)
TEXT ·matchNEON(SB), NOSPLIT, $0-50
	MOVD  dst_base+0(FP), R0
	MOVD  dst_len+8(FP), R1
	MOVD  text_base+24(FP), R2
	MOVBU a+48(FP), R3
	MOVBU b+49(FP), R4
	VDUP  R3, V29.B16
	VDUP  R4, V30.B16
	FILL_MASK(MATCH16)

// NEON cannot gather, so codes are looked up two at a time, in the table at R3.
#define LOOKUP2(bit) \
	LDPW.P 8(R2), (R5, R6) \
	MOVBU  (R3)(R5), R5    \
	MOVBU  (R3)(R6), R6    \
	ORR    R6<<1, R5, R5   \
	ORR    R5<<(bit), R4, R4

#define LOOKUP8(bit) \
	LOOKUP2(bit)   \
	LOOKUP2(bit+2) \
	LOOKUP2(bit+4) \
	LOOKUP2(bit+6)

// func lookupInMemory(dst []uint64, codes []uint32, table []byte)
TEXT ·lookupInMemory(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R1
	MOVD codes_base+24(FP), R2
	MOVD table_base+48(FP), R3
	LSL  $2, R1
	CBZ  R1, done

quarter:
	MOVD   ZR, R4
	LOOKUP8(0)
	LOOKUP8(8)
	MOVH.P R4, 2(R0)
	SUB    $1, R1
	CBNZ   R1, quarter

done:
	RET

// func largestNEON(codes []uint32) uint32
TEXT ·largestNEON(SB), NOSPLIT, $0-28
	MOVD codes_base+0(FP), R0
	MOVD codes_len+8(FP), R1
	VEOR V4.B16, V4.B16, V4.B16
	CBZ  R1, done

vectors:
	VLD1.P 64(R0), [V0.S4, V1.S4, V2.S4, V3.S4]
	VUMAX  V1.S4, V0.S4, V0.S4
	VUMAX  V3.S4, V2.S4, V2.S4
	VUMAX  V2.S4, V0.S4, V0.S4
	VUMAX  V0.S4, V4.S4, V4.S4
	SUB    $16, R1
	CBNZ   R1, vectors

done:
	VEXT  $8, V4.B16, V4.B16, V0.B16
	VUMAX V0.S4, V4.S4, V4.S4
	VEXT  $4, V4.B16, V4.B16, V0.B16
	VUMAX V0.S4, V4.S4, V4.S4
	VMOV  V4.S[0], R0
	MOVW  R0, ret+24(FP)
	RET

// MOVE_ROWS is the body of a function that moves values from R1 to R0 by the R3 words of the mask at R2.
// MOVE4 must move four rows, given their entry of the shuffles (R4) at R6, and in R7 how many of them are set.
#define MOVE_ROWS(MOVE4) \
	MOVD   $0x4332322132212110, R8 \
	LSL    $2, R3                  \
	CBZ    R3, done                \
quarter:                           \
	MOVHU.P 2(R2), R5              \
	NIBBLE(0, MOVE4)               \
	NIBBLE(4, MOVE4)               \
	NIBBLE(8, MOVE4)               \
	NIBBLE(12, MOVE4)              \
	SUB    $1, R3                  \
	CBNZ   R3, quarter             \
done:                              \
	RET

// R8 holds the number of set bits of each nibble.
#define NIBBLE(bit, MOVE4) \
	UBFX $(bit), R5, $4, R7 \
	ADD  R7<<5, R4, R6      \
	LSL  $2, R7             \
	LSR  R7, R8, R7         \
	AND  $7, R7             \
	MOVE4

#define COMPRESS4_32 \
	VLD1.P 16(R1), [V0.B16]         \
	VLD1   (R6), [V2.B16]           \
	VTBL   V2.B16, [V0.B16], V2.B16 \
	VST1   [V2.B16], (R0)           \
	ADD    R7<<2, R0

#define COMPRESS4_64 \
	VLD1.P 32(R1), [V0.B16, V1.B16]         \
	VLD1   (R6), [V2.B16, V3.B16]           \
	VTBL   V2.B16, [V0.B16, V1.B16], V2.B16 \
	VTBL   V3.B16, [V0.B16, V1.B16], V3.B16 \
	VST1   [V2.B16, V3.B16], (R0)           \
	ADD    R7<<3, R0

// VTBX leaves the fill, from V30, where an index is out of range.
#define EXPAND4_32 \
	VLD1   (R1), [V0.B16]           \
	VLD1   (R6), [V2.B16]           \
	VMOV   V30.B16, V4.B16          \
	VTBX   V2.B16, [V0.B16], V4.B16 \
	VST1.P [V4.B16], 16(R0)         \
	ADD    R7<<2, R1

// func compressRows32(dst, src []uint32, mask []uint64, by *shuffles)
TEXT ·compressRows32(SB), NOSPLIT, $0-80
	MOVD dst_base+0(FP), R0
	MOVD src_base+24(FP), R1
	MOVD mask_base+48(FP), R2
	MOVD mask_len+56(FP), R3
	MOVD by+72(FP), R4
	MOVE_ROWS(COMPRESS4_32)

// func compressRows64(dst, src, mask []uint64, by *shuffles)
TEXT ·compressRows64(SB), NOSPLIT, $0-80
	MOVD dst_base+0(FP), R0
	MOVD src_base+24(FP), R1
	MOVD mask_base+48(FP), R2
	MOVD mask_len+56(FP), R3
	MOVD by+72(FP), R4
	MOVE_ROWS(COMPRESS4_64)

// func expandRows32(dst, src []uint32, mask []uint64, by *shuffles, fill uint32)
TEXT ·expandRows32(SB), NOSPLIT, $0-84
	MOVD  dst_base+0(FP), R0
	MOVD  src_base+24(FP), R1
	MOVD  mask_base+48(FP), R2
	MOVD  mask_len+56(FP), R3
	MOVD  by+72(FP), R4
	MOVWU fill+80(FP), R5
	VDUP  R5, V30.S4
	MOVE_ROWS(EXPAND4_32)

// unpackGroups fills dst, which holds whole groups of eight. It reads up to 16 bytes past them.
// func unpackGroups(dst []uint32, src []byte, width int, by *unpacker)
TEXT ·unpackGroups(SB), NOSPLIT, $0-64
	MOVD   dst_base+0(FP), R0
	MOVD   dst_len+8(FP), R1
	MOVD   src_base+24(FP), R2
	MOVD   width+48(FP), R3
	MOVD   by+56(FP), R4
	VLD1.P 64(R4), [V16.B16, V17.B16, V18.B16, V19.B16] // the shuffles and the shifts
	VLD1   (R4), [V20.B16]                              // the mask
	VEOR   V0.B16, V0.B16, V0.B16
	VSUB   V18.S4, V0.S4, V18.S4
	VSUB   V19.S4, V0.S4, V19.S4
	ADD    R3>>1, R2, R5
	CBZ    R1, done

group:
	VLD1.P (R2)(R3), [V0.B16]
	VLD1.P (R5)(R3), [V1.B16]
	VTBL   V16.B16, [V0.B16], V0.B16
	VTBL   V17.B16, [V1.B16], V1.B16
	USHL_S4(0, 18, 0)
	USHL_S4(1, 19, 1)
	VAND   V20.B16, V0.B16, V0.B16
	VAND   V20.B16, V1.B16, V1.B16
	VST1.P [V0.B16, V1.B16], 32(R0)
	SUB    $8, R1
	CBNZ   R1, group

done:
	RET
