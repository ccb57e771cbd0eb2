package qupath.ext.cervipath.core.images;

import java.awt.image.BufferedImage;
import java.util.List;
import java.util.Optional;
import qupath.lib.images.ImageData;
import qupath.lib.projects.Project;

/** What is open in QuPath's window. Without a window, nothing is. */
public interface Workspace {

    Workspace HEADLESS = new Workspace() {};

    default Optional<Project<BufferedImage>> project() {
        return Optional.empty();
    }

    default List<ImageData<BufferedImage>> openImages() {
        return List.of();
    }

    /** Makes a change while the user can neither open nor close an image. */
    default void change(Runnable change) {
        synchronized (this) {
            change.run();
        }
    }

    /** Shows the project's list of images afresh. */
    default void showProject() {}
}
