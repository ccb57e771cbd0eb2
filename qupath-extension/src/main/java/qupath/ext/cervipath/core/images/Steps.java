package qupath.ext.cervipath.core.images;

import java.awt.image.BufferedImage;
import java.nio.file.Path;
import java.util.Locale;
import qupath.ext.cervipath.bridge.Bridge;
import qupath.ext.cervipath.bridge.Text;
import qupath.lib.images.ImageData;
import qupath.lib.plugins.workflow.DefaultScriptableWorkflowStep;
import qupath.lib.regions.ImageRegion;

/** Entries in an image's workflow, each a call of the scripting API. */
public final class Steps {

    private static final String API = "qupath.ext.cervipath.Cervipath.of(getProject()).";

    private Steps() {}

    public static void grade(ImageData<BufferedImage> data, String classifier) {
        add(data, "step.grade", "grade(getCurrentImageData(), " + quoted(classifier) + ")");
    }

    public static void measure(ImageData<BufferedImage> data) {
        add(data, "step.measure", "measure(getCurrentImageData())");
    }

    public static void gradeRegion(ImageData<BufferedImage> data, String classifier, ImageRegion bounds) {
        add(
                data,
                "step.region",
                String.format(
                        Locale.ROOT,
                        "gradeRegion(getCurrentImageData(), %s, %d, %d, %d, %d)",
                        quoted(classifier),
                        bounds.getX(),
                        bounds.getY(),
                        bounds.getWidth(),
                        bounds.getHeight()));
    }

    public static void train(ImageData<BufferedImage> data, String name, Bridge.Method method) {
        add(data, "step.train", "train(" + quoted(name) + ", " + method.classes() + ", " + quoted(method.recipe()) + ")");
    }

    public static void teach(ImageData<BufferedImage> data, String recipe) {
        add(data, "step.train", "teach(" + quoted(recipe) + ")");
    }

    public static void importResults(ImageData<BufferedImage> data, Path folder) {
        add(
                data,
                "step.import",
                "importResults(getCurrentImageData(), "
                        + quoted(folder.toAbsolutePath().toString()) + ")");
    }

    public static void scorePatches(ImageData<BufferedImage> data, Path model) {
        add(data, "step.patches", "patches(" + quoted(model.toString()) + ").score(getCurrentImageData())");
    }

    public static void detectCells(ImageData<BufferedImage> data, Path model) {
        add(data, "step.cells", "cells(" + quoted(model.toString()) + ").detect(getCurrentImageData())");
    }

    private static void add(ImageData<BufferedImage> data, String name, String call) {
        data.getHistoryWorkflow().addStep(new DefaultScriptableWorkflowStep(Text.of(name), API + call));
    }

    /** Groovy interpolates nothing between single quotes. */
    private static String quoted(String text) {
        return "'"
                + text.replace("\\", "\\\\")
                        .replace("'", "\\'")
                        .replace("\n", "\\n")
                        .replace("\r", "\\r") + "'";
    }
}
