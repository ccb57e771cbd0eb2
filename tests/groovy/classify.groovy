// Stock QuPath's label maps. Arguments: an image, its pixel size, classifiers. Each map goes beside its classifier.
import qupath.lib.images.servers.*
import qupath.opencv.ml.pixel.PixelClassifierTools
import qupath.opencv.ml.pixel.PixelClassifiers

import javax.imageio.ImageIO

def server = ImageServers.buildServer(new File(args[0]).toURI())
server.metadata = new ImageServerMetadata.Builder(server.metadata).pixelSizeMicrons(args[1] as double, args[1] as double).build()
for (file in args.drop(2)) {
    def classifier = PixelClassifiers.readClassifier(new File(file).toPath())
    def labels = PixelClassifierTools.createPixelClassificationServer(new ImageData(server), classifier)
    def map = new BufferedImage(labels.metadata.getLevel(0).width, labels.metadata.getLevel(0).height, BufferedImage.TYPE_BYTE_GRAY)
    for (tile in labels.tileRequestManager.allTileRequests) {
        map.raster.setRect(tile.tileX, tile.tileY, labels.readRegion(tile.regionRequest).raster)
    }
    ImageIO.write(map, 'png', new File("${file}.png"))
    new File("${file}.txt").setText(labels.metadata.classificationLabels.sort().values().join('\n'), 'UTF-8')
}
