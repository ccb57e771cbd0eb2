package qupath.ext.cervipath.core.teaching;

import qupath.ext.cervipath.bridge.Progress;
import qupath.ext.cervipath.core.cases.States;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.ProjectImages;

/** The automatic grades, as they stood before review, against the project's sign-outs. */
public record Audit(String text, boolean canCalibrate) {
    public static Audit of(ProjectImages images, Progress progress) {
        return Engine.bridge().review("audit", States.request(images, progress), Audit.class, progress);
    }

    /** Saves the chosen model anew with a threshold from the sign-outs, and chooses that. Returns its name. */
    public static String calibrate(ProjectImages images, Progress progress) {
        var models = new Models(images);
        var oldName = models.chosen().orElse(null);
        var old = new Trainer(images, progress).open(oldName);
        var name = models.add(Engine.bridge().calibrate(old, States.request(images, progress), progress), Models.isNetwork(oldName));
        models.choose(name);
        return name;
    }

    @Override
    public String toString() {
        return text;
    }
}
