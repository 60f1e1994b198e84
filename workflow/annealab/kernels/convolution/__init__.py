"""Two rounds of 3×3 convolution, 2×2 max pooling and ReLU on the CPU, and their gradient.

Both layers are done for an image or two at a time, so that what lies between them stays in the cache. A vector holds
a block of LANES channels. Every sum runs in an order that does not depend on LANES.
"""
