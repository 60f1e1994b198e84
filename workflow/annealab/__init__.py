"""Reruns two studies on training neural networks, and keeps their trainers and codec."""
