"""Published weights that only training and evaluation download."""

from underpaint.models.download import PublishedWeights

# The normalization of RGB in 0..1 that ImageNet networks expect.
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

# For the perceptual loss.
RESNET18 = PublishedWeights(
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    47,
)
# For the Fréchet distance. No loss may use it, or the metric would no longer be independent of training.
RESNET50 = PublishedWeights(
    "timm/resnet50.a1_in1k",
    "767268603ca0cb0bfe326fa87277f19c419566ef",
    "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    102,
)
