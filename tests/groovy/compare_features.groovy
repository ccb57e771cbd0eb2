// Holds the training script's features and restaining up to view. Arguments: the script, an image, a report, recipes.
import com.google.gson.JsonParser
import org.bytedeco.opencv.global.opencv_core
import qupath.lib.images.servers.*
import qupath.opencv.ops.ImageDataOp

def loader = new GroovyClassLoader(getClass().classLoader)
def script = loader.parseClass(new File(args[0]).getText('UTF-8'), 'train.groovy').getConstructor().newInstance()
def server = ImageServers.buildServer(new File(args[1]).toURI())
def request = RegionRequest.createInstance(server.path, 1, 20, 30, 90, 70)
def points = [0..<90, 0..<70].combinations { x, y -> new java.awt.Point(x, y) }

def differences = args.drop(3).collect { file ->
    def recipe = JsonParser.parseString(new File(file).getText('UTF-8')).get('features')
    def features = loader.loadClass('Features').newInstance(recipe)
    def ours = features.at(points, server, ServerTools.getPaddedRequest(server, request, features.padding))
    def theirs = GsonTools.instance.fromJson(recipe.toString(), ImageDataOp).apply(new ImageData(server), request).reshape(0, points.size())
    opencv_core.norm(ours, theirs, opencv_core.NORM_L2 | opencv_core.NORM_RELATIVE, new org.bytedeco.opencv.opencv_core.Mat())
}
script.restaining = JsonParser.parseString(new File(new File(args[0]).parentFile.parentFile, 'models/restaining.json').text)
def random = new Random(0), pixels = server.readRegion(1, 0, 0, 16, 16)
def colours = (1..400).collect { qupath.opencv.tools.OpenCVTools.matToBufferedImage(script.restain(pixels, random)).raster.getPixel(8, 8, null as int[]) }
new File(args[2]).text = GsonTools.instance.toJson([differences: differences, colours: colours])
