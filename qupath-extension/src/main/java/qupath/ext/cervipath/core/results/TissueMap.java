package qupath.ext.cervipath.core.results;

import java.awt.geom.AffineTransform;
import java.awt.image.BufferedImage;
import java.awt.image.DataBuffer;
import java.awt.image.IndexColorModel;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import javax.imageio.stream.MemoryCacheImageInputStream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Disk;
import qupath.ext.cervipath.core.images.TissueClasses;
import qupath.lib.objects.classes.PathClass;

/** A result's {@code labels.tif} as a picture with clear glass, where it lies on the image, and the classes in it. */
public record TissueMap(BufferedImage picture, AffineTransform place, List<PathClass> classes) {

    private static final int LONGEST_SIDE = 8192;
    private static final int GLASS = 7;

    public static TissueMap of(SlideFolder folder) {
        return read(Disk.read(folder.path().resolve(SlideFolder.LABELS)), folder.result().orElseThrow());
    }

    public static TissueMap of(Run run) {
        return read(run.files().get(SlideFolder.LABELS), run.result());
    }

    private static TissueMap read(byte[] tiff, Result result) {
        var reader = ImageIO.getImageReadersByFormatName("tiff").next();
        try (var in = new MemoryCacheImageInputStream(new ByteArrayInputStream(tiff))) {
            reader.setInput(in);
            int step = Math.ceilDiv(Math.max(reader.getWidth(0), reader.getHeight(0)), LONGEST_SIDE);
            var sparse = reader.getDefaultReadParam();
            sparse.setSourceSubsampling(step, step, 0, 0);
            var labels = reader.read(0, sparse).getRaster();
            var isPresent = new boolean[256];
            var row = new int[labels.getWidth()];
            for (int y = 0; y < labels.getHeight(); y++) {
                for (int label : labels.getSamples(0, y, row.length, 1, 0, row)) {
                    isPresent[label] = true;
                }
            }
            var tissues = TissueClasses.all();
            var colors = IntStream.range(0, 256).map(label -> label < GLASS ? TissueClasses.mapColor(tissues.get(label)) : 0);
            var palette = new IndexColorModel(8, 256, colors.toArray(), 0, true, -1, DataBuffer.TYPE_BYTE);
            var image = result.image();
            double cellUm = step * image.labelSizeUm();
            return new TissueMap(
                    new BufferedImage(palette, labels, false, null),
                    AffineTransform.getScaleInstance(cellUm / image.pixelWidthUm(), cellUm / image.pixelHeightUm()),
                    IntStream.range(0, GLASS).filter(label -> isPresent[label]).mapToObj(tissues::get).toList());
        } catch (IOException | RuntimeException error) {
            throw new CervipathException("error.damaged", SlideFolder.LABELS, error.getMessage());
        } finally {
            reader.dispose();
        }
    }
}
