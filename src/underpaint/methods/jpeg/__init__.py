"""Exact bytes in the quantized DCT coefficients of a JPEG, under J-UNIWARD costs and a syndrome-trellis code."""
