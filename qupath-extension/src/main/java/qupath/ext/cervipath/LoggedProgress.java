package qupath.ext.cervipath;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import qupath.ext.cervipath.bridge.Progress;

/** Progress for scripts: each new stage is one line of QuPath's log. */
final class LoggedProgress implements Progress {

    private static final Logger LOGGER = LoggerFactory.getLogger(Cervipath.class);

    private String last;

    @Override
    public void update(String message, double fraction) {
        if (!message.equals(last)) {
            last = message;
            LOGGER.info("{}", message);
        }
    }

    @Override
    public void warn(String message) {
        LOGGER.warn("{}", message);
    }
}
