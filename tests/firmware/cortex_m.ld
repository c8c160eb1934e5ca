/* FLASH_BYTES and RAM_BYTES come from the command line. */
MEMORY {
  FLASH (rx) : ORIGIN = 0, LENGTH = FLASH_BYTES
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = RAM_BYTES
}
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : { *(.data*) } > RAM AT > RAM
  .bss (NOLOAD) : ALIGN(16) { bss_start = .; *(.bss*) *(COMMON) . = ALIGN(4); bss_end = .; } > RAM AT > RAM
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
  ASSERT(SIZEOF(.data) == 0, "nothing here copies initialised data")
  ASSERT(bss_end + 2304 <= stack_top, "no room for the stack")
}
